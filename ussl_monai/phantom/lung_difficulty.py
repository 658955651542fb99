"""The ranges that set how hard the lung phantom's label is to read. Each clip draws from each.

Changing one changes every phantom result, and the pin in the tests.
"""

# Sliding clips only. Lower is harder. Log-uniform.
SLIDE_MM = (1.5, 10.0)  # travel of the lung along the wall in one breath
LUNG_PULSE_MM = (0.1, 0.4)  # and in one heartbeat

# Both classes. Higher is harder. Log-uniform.
WALL_SHIFT_MM = (0.1, 2.0)  # sideways travel of the chest wall in one breath
WALL_SWELL_MM = (0.05, 0.8)  # change in the depth of the pleura in one breath
DRIFT_MM = (0.05, 0.8)  # root-mean-square sideways wander of the probe

# Both classes. Higher is harder. Uniform.
STATIC_SHARE = (0.1, 0.6)  # of the haze below the line, the power that stays with the wall
NOISE_DB = (-48.0, -36.0)  # electronic noise at the depth of the pleura; the haze there is near -22
