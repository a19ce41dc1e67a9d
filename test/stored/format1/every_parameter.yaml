/mono_depth:
  ros__parameters:
    model: terrestrial
    device: auto
    threads: 1
    restoration: false
    horizontal_fov_deg: 70.0
    rectified: false
    flat_port: false
    mask: ''
    output_size: model
    min_depth: 0.0
    max_depth: 0.0
    edge_jump: 0.04
    smoothing: 0.0
    reject_blank: true
    camera_pitch_deg: 0.0
    camera_yaw_deg: 0.0
    camera_roll_deg: 0.0
    range_position: [0.0, 0.0, 0.0]
    range_pitch_deg: 90.0
    range_yaw_deg: 0.0
    range_beam_deg: 0.0
    anchor_frame: ''
    anchor_position: [0.0, 0.0, 0.0]
    anchor_rpy_deg: [0.0, 0.0, 0.0]
    anchor_tolerance: 0.3
    anchor_timeout: 3.0
    obstacle_range: 8.0
    obstacle_band: [0.3, 0.3]
    obstacle_caution: 1.0
    require_anchor: false
    finite_far: false
    autostart: true
    transport: raw
    max_rate: 0.0
    frame_id: ''
    scan_frame: base_link
    camera_timeout: 2.0
