"""Metres from motion: features tracked in the image, and triangulated with the odometry.

Any camera is tracked at about 320x240, at most 12 times a second. Odometry carries the last map to
the images in between.

1. Track. Lucas-Kanade follows up to about 200 corners from the last keyframe, starting where the
   odometry and the depth predict them. A view becomes a keyframe after 1.2 degrees of parallax.
2. Check the odometry. Points of known depth give each step's length, direction and turn, and
   replace whatever part of the odometry's step they contradict, for up to 20 keyframes. The clock
   offset is the shift at which the two paths agree best.
3. Adjust. Six keyframes and their points are adjusted together, with the odometry as a prior. The
   scale's error includes the odometry's: 8 % of a step, 3 mm of jitter, a 4 % bias, and the warp
   that a turn gives a rolling shutter. The points go to the filter if that error is under 12 %, or
   under 35 % where they contradict the network.
4. Refine. The corrected map is blended with the last one, where the image has not changed. Each
   textured pixel then tries 12 depths against a keyframe, and what it finds spreads to neighbours
   of like depth. This can also show a surface where the network saw sky or open water.
5. Find uprights. Poles and legs are measured by their two edges. This works straight ahead too,
   where nothing has parallax but a pole still grows wider.
"""
