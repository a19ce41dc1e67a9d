"""What is made from a depth map: the cloud, the scan and the preview."""
