# A layer for Nav2's local costmap: merge it into your Nav2 parameters. See docs/nav2.md.
local_costmap:
  local_costmap:
    ros__parameters:
      plugins: [camera_layer, inflation_layer]
      camera_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        observation_sources: camera_scan  # Or camera_cloud.

        # The node has already chosen by height, so these limits must drop nothing. The layer's
        # own default to 0 and 2 m in the costmap's frame: outside them it clears, but never marks.
        min_obstacle_height: -100.0
        max_obstacle_height: 100.0

        camera_scan:
          topic: /scan
          data_type: LaserScan
          marking: true
          clearing: true
          inf_is_valid: true
          min_obstacle_height: -100.0
          max_obstacle_height: 100.0
          # Keep this below the node's obstacle_range: clear beams end there, and would be marked.
          obstacle_max_range: 2.5
          raytrace_max_range: 4.0

        camera_cloud:
          topic: /obstacle/points
          data_type: PointCloud2
          marking: true
          clearing: true
          min_obstacle_height: -100.0
          max_obstacle_height: 100.0
          obstacle_max_range: 2.5
          raytrace_max_range: 4.0
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
