"""Fitted constants of a grid's estimators. `make fit` rewrites the numbers."""

HARD = 1000000  # millionths: the odds of hard boundaries, against a sea limited by interference
HILL = 350000  # millionths: the odds of a hill that no physics explains
UNMODELLED = 48  # schemes: over the number that a grid has, the odds that no model fits
CHANGE_S = 90000  # s: the mean time between changes that leave nothing as it was
MEMORY_S = 3400  # s: the mean life of a packet's evidence

# Where the edges lie, in deviations of the grid's own logarithms
DOPPLER_EDGE = 350  # thousandths: how far above the typical number of subcarriers
HARD_DOPPLER_EDGE = 870  # thousandths: the same, for a hard boundary
ECHO_EDGE = 420  # thousandths: how far below the typical prefix
EDGE_DOUBT = 950  # thousandths: the deviation of each

# The shapes
SLOPE = 3900  # thousandths: of the sigmoid, in log-odds for each nat of interference
DECAYS = 1800  # thousandths: how many times the echoes fall by e before their edge
QUIET = 1000  # thousandths of a nat: how far the noise lies below the edges
NARROWNESS = 1350  # thousandths: of the bell inside hard boundaries, in the axis's deviations
HILL_NARROWNESS = 1450  # thousandths: the same, of a hill

# Losses that no scheme escapes, as -ln(delivery)
LOSS = 55  # thousandths: their median, in a sea limited by interference
HARD_LOSS = 220  # thousandths: their median otherwise
LOSS_DOUBT = 1700  # thousandths of a nat: the deviation of their logarithm
