"""Fitted constants of the IRSA tuner. tools/fit_irsa.py rewrites the numbers."""

# The model of a frame, fitted to simulated utilities. docs/irsa-tuner.md has the formulas.
OCCUPANCY = 811  # thousandths: the variance that comes from how full the slots are
FIXED_TOTAL = 725  # thousandths: what a fixed number of replicas takes from that
JAMMING = 480  # thousandths: the variance that comes from the number of slots jammed
DEGREES = 401  # thousandths: the variance that comes from the degrees drawn
LEAST_VARIANCE = 303  # thousandths of a squared slot: what is left when few packets are
HEAD_START = 446  # thousandths of a slot: the clean slots in hand beyond the mean
WANDER = 304  # thousandths: scales the chance of touching zero inside a cell
CAPPED_AVOIDANCE = 594  # thousandths of a slot: the same for each replica, with a cap
DEGREE_AVOIDANCE = 266  # thousandths of a slot: lost for each replica, as a packet's slots differ
SELF_AVOIDANCE = 60  # thousandths of a slot: lost besides, with no cap on the rounds
LOAD_VARIANCE = 468  # thousandths: the load's relative variance times the packets, if capped

SWING = 821  # thousandths: of the idle sources' effect on the load, what the walk feels
CLUMPING = 1394  # thousandths: the variance of the packets lost over their mean, short of a stall

# The evidence. The rest are fitted to regret.
MEMORY = 775  # frames: in which the weight of a record that is not played falls by a factor of e
KEPT_AFTER_CHANGE = 57  # thousandths: of the older records' weight
LEAST_SCATTER = 250  # thousandths of a root: the least mean deviation that a frame is judged by
SHIFT_ALLOWED = 586  # thousandths of a mean deviation: what a frame may differ by, unremarked
SHIFT_MOST = 1958  # thousandths of a mean deviation: the most that one frame counts for
FALL_GAIN = 1400  # thousandths: of a fall in the packets lost, what it counts for against a rise
SHIFT_ALARM = 14933  # thousandths of a mean deviation: the sum that means a change
TAILS = 4  # degrees of freedom: of Student's distribution, for a record's gap from the model
MODEL_FRAMES = 75  # frames: a record this long is as accurate as the model
MODEL_ERROR = 8  # thousandths: of a sign
SCATTER_ERROR = 172  # thousandths: of a sign's mean deviation
LEAST_ERROR = 45  # thousandths of a root: the model's error where nothing is lost
LEAST_LUCK = 34  # 1,024ths of a squared root: the least variance of a sign

# The channel estimate
CHANNEL_DOUBT = 975  # thousandths of a nat: against each of fading, jamming and idle sources
RECEIVER_DOUBT = 3500  # thousandths of a nat: against each way in which a receiver may differ
HARM_DOUBT = 5949  # thousandths of a nat: more, against the most fading, jamming or residue
SIZE_DOUBT = 1166  # thousandths of a nat: more, against the most of another cause
LOYALTY = 112  # thousandths of a nat: the lead that a new leader needs, since planning is dear
SURPRISING = 1486  # thousandths of a nat: a guess this far from the news is matched to it again
TOO_GOOD = 3400  # thousandths of a nat: a record this much better than the leader allows is news
FEWEST_MOVES = 1302  # thousandths of a move: tried on a guess at a review with no surprise
MOVES_A_NAT = 1463  # thousandths of a move: more, for each nat of surprise
MOST_MOVES = 22404  # thousandths of a move: the most that surprise adds
SIMPLE_MOVES = 385  # thousandths: of those moves, what a guess of one cause gets
BLENDED_MOVES = 527  # thousandths: of the moves, those towards another guess
MATCHED_MOVES = 720  # thousandths: of the moves among several causes, those matched to the anchor
NEGLECT = 6908  # thousandths of a nat: a rival this far behind gets half of the moves
HOPELESS = 2676  # thousandths of a nat: a move that is this far behind is not weighed further

# The planner
LUCK = 1751  # thousandths of a standard error: by which a record may differ and not overrule
WORTH_ERROR = 14  # thousandths: of its worth, by which it may differ besides
MOST_BIAS = 25  # thousandths: of their worth, the model's greatest error that all strategies share
COLLAPSE = 328  # thousandths: of its worth, what one frame that stalls early may lose
GUESS_DISTRUST = 15  # thousandths: a rating's likely error, for each nat against the leader's prior
STEP_DISTRUST = 38  # thousandths: more for each nat, over the best strategy's level
SMALL_DISTRUST = 1895  # thousandths of a slot: more, over the frame's length
TRUST = 55  # thousandths: taken from their sum
LEAST_DISTRUST = 5  # thousandths: the least that the error comes to
MOST_DISTRUST = 170  # thousandths: the most
CURIOSITY = 800  # thousandths: of that error squared, the share of worth spent on exploring
OPTIMISM = 1298  # thousandths of a deviation: added to a rating, in picking what to explore
CANDIDATES = 6  # strategies: drawn at random to pick from, on average
FORESIGHT = 4076  # thousandths: of the time since the last change, for which a discovery pays
HORIZON = 530  # frames: the most that this comes to
LEAST_PAYOFFS = 3306  # thousandths of a frame: a rival's odds times the horizon, to be planned for
TRIAL_RUNS = 44  # runs of the model: after which no further rival is planned for
LEAST_GAIN = 3  # thousandths: of the best strategy's worth, what a rival must promise
RESOLUTION = 1537  # thousandths of a standard error: by which a trial should part two guesses
LONGEST_TRIAL = 17  # frames: between reviews
AUDIT_GAIN = 37  # thousandths: of the best strategy's worth, what a change must bring to be sought
VISIBLE = 2064  # thousandths of a nat: a change that spoils a record's fit this much would show

# The stints
PATIENCE = 7  # frames: of the best strategy, before any other is tried
STINT = 1285  # thousandths: of the best strategy's record, how long it is played between reviews
LONGEST_STINT = 200  # frames: the most that this comes to
