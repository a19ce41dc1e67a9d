# depth_node on a drone or a ground robot, indoors or out. docs/depth-node.md lists every parameter.
/**/mono_depth:
  ros__parameters:
    model: terrestrial
    transport: raw
    max_rate: 0.0

    # Used only while there is no valid CameraInfo. Metres depend on it.
    horizontal_fov_deg: 70.0

    # A PNG of the camera's view that is black over propellers and landing gear.
    mask: ""

    # How far the camera looks down. The obstacle outputs and the rangefinder both need it.
    camera_pitch_deg: 0.0

    # Metres below and above the camera that the vehicle needs free.
    obstacle_band: [0.3, 0.3]

    # For true scale from a rangefinder on `range` that looks straight down.
    range_pitch_deg: 90.0
    range_position: [0.0, 0.0, 0.0]
