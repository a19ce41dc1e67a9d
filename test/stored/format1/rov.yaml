# depth_node on a stock BlueROV2 with a Ping sonar. docs/bluerov2.md brings both into ROS.
/**/mono_depth:
  ros__parameters:
    model: underwater
    restoration: false  # The model takes raw colour. restored/image is there either way.
    transport: raw
    max_rate: 15.0

    # Used only while there is no valid CameraInfo. A dome keeps the view that the lens has in air.
    horizontal_fov_deg: 80.0
    flat_port: false

    # A PNG of the camera's view that is black over the gripper and the frame.
    mask: ""

    # The tilt servo's angle, down from level. Change it whenever the camera tilts.
    camera_pitch_deg: 0.0

    # The Ping looks straight down. Measure its place from the camera: forward, left, up.
    range_pitch_deg: 90.0
    range_position: [-0.2, 0.0, -0.2]
    range_beam_deg: 25.0
    anchor_tolerance: 0.5  # The video is stamped on arrival, well after its capture.

    # Metres below and above the camera that the vehicle needs free.
    obstacle_band: [0.3, 0.3]
    require_anchor: true  # Whichever model runs.
