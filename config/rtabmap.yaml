# Parameters for depth_node and for RTAB-Map's rtabmap node, in one file. See docs/nav2.md.
/**/mono_depth:
  ros__parameters:
    output_size: 640x480  # Room for features in depth/rgb. Keep the camera's aspect ratio.
    max_rate: 5.0
    max_depth: 8.0

/**/rtabmap:
  ros__parameters:
    frame_id: base_link
    subscribe_depth: true
    approx_sync: true  # The odometry has stamps of its own.
    # RTAB-Map's own parameters are strings.
    Grid/RangeMax: "4.0"
    Grid/DepthDecimation: "4"
    Grid/RayTracing: "true"
    Vis/MaxDepth: "6.0"
