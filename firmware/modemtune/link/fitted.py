"""Fitted constants of the chooser, the panel and the counts. `make fit` rewrites the numbers."""

# The chooser
BOLDNESS = 550  # thousandths: the bonus in deviations, squared, for each nat of lookahead
FORESIGHT = 180  # thousandths: the share of its horizon for which a discovery pays
LONG_SHOT = 250  # thousandths: a scheme is one if its mean is below this share of its bonus
GRID_LONG_SHOT = 160  # thousandths: the same, on a grid

# The panel
FIRST_HORIZON_S = 900  # s: how long a link that was just met is expected to stay as it is
OUTAGE_EVERY = 8000  # deliveries: the mean number between outages
OUTAGE_S = 660  # s: the mean length of one
DISTRUST = 330  # thousandths: the odds that SNR readings say nothing of delivery
TYPICAL_DELIVERY = 400  # thousandths: of a scheme of which nothing is known

# The counts
POOL_PACKETS = 600  # hundredths of a packet: the weight of that typical delivery
OWN_PACKETS = 145  # hundredths of a packet, times the root of the number of schemes: a prior's
COUNT_DOUBT = 1600  # thousandths: a factor on their variance
REACH = 140  # thousandths of an axis: how far a scheme on a grid speaks for its neighbours
NEIGHBOUR_PACKETS = 800  # hundredths of a packet: the most that one neighbour counts for
