"""Fitted constants of a table's estimators. `make fit` rewrites the numbers."""

UNORDERED = 500000  # millionths: the odds that a mode's rate says nothing of its delivery
UNORDERED_DESPITE_SHEET = 1000  # millionths: the same, given a data sheet

# The modes
SHEET_ERROR = 4000  # thousandths of a dB: a sheet that strays less from a line is drawn to it
SCATTER = 940  # thousandths of a dB: the deviation of a mode's true need from the expected
WIDTH = 1020  # thousandths of a dB: the scale of the sigmoid from loss to delivery
CEILING_LOSS = 110  # thousandths: the packets lost at any SNR on a clean link, at first guess
CEILING_PACKETS = 170  # tenths of a packet: the weight of that guess
LOSSY_CEILING = 450  # thousandths: the most that is delivered on a link with collisions

# The SNR
PEAK = 380  # thousandths of the way from the lowest need to the highest: its likeliest value
LOSSY = 260  # thousandths: the odds of a link with collisions, against those of each walk
RESTLESS = 75000  # millionths of a dB squared a second: the fastest of its random walks
CALMER = 5800  # thousandths: the ratio between one walk's variance and the next one's
JUMP_DB2 = 45  # dB squared: the variance that a walk gains between jumps
HAUNT_S = 2000  # s: a jump lands where the SNR has been within about this long
HORIZON_S = 55  # s: how long what a trial shows of the SNR is expected to hold
LEVEL_DOUBT = 500  # thousandths: the share of the variance from the SNR that is worth a trial
NEED_DOUBT = 120  # thousandths: the same, of the variance from a mode's need

# The reports
REPORT_BIAS = 3300  # thousandths of a dB: the deviation of a receiver's scale from the sheet's
REPORT_WIDTH = 720  # thousandths of a dB: the scale of a report's logistic error
