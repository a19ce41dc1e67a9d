# depth_node on a ground robot with wheel odometry. docs/nav2.md walks through it.
/**/mono_depth:
  ros__parameters:
    model: terrestrial
    transport: raw
    max_rate: 15.0

    # Used only while there is no valid CameraInfo. Metres depend on it.
    horizontal_fov_deg: 70.0

    # A PNG of the camera's view that is black over the bumper and any arm.
    mask: ""

    # Measure this: metres from the floor up to the lens. It gives true metres even while the robot
    # stands still, and a wrong value gives wrong ones. 0 leaves the scale to odometry alone.
    camera_height: 0.0

    # Metres below and above the camera that the robot needs free. The floor is left out.
    obstacle_band: [0.3, 0.3]
    obstacle_range: 5.0

    # For a sonar or lidar on `range` that looks forward, if TF does not place it.
    range_pitch_deg: 0.0
