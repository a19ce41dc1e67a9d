# Merge these into MAVROS's apm_config.yaml or px4_config.yaml. See docs/autopilots.md.
# MAVROS 2.15.0 and 2.15.1 ignore every such section.
/**/obstacle:
  ros__parameters:
    mav_frame: BODY_FRD  # With the default, GLOBAL, PX4 would turn the sectors by the heading.

/**/distance_sensor:
  ros__parameters:
    # One string, hence the bar: as a map, the plugin stays unconfigured.
    # send_tf stays false: MAVROS's transform for a downward sensor points up.
    # Ids 0 to 9 are ArduPilot's rangefinders, and 10 to 17 its proximity sectors.
    # horizontal_fov_ratio's default, 0, would shrink the view to a line.
    config: |
      rangefinder_pub:
        id: 0
        frame_id: rangefinder
        field_of_view: 0.0
        send_tf: false
      nearest:
        subscriber: true
        id: 20
        orientation: NONE
        horizontal_fov_ratio: 1.0
