"""Anjangi and Chitre's model: three sigmoid boundaries, moved by stochastic gradient descent.

A packet is delivered with probability g s1 s2 s3, where s(d) = 1 / (1 + exp(-slope d)) and

    s1 = s(subcarriers - c1),  s2 = s(prefix - c2),  s3 = s(c3 - subcarriers - prefix).

No modem knows the paper's g(subcarriers), so a constant stands in for it.
"""

from array import array

from modemtune.checks import whole
from modemtune.fixed import ONE, from_milli, log, sigmoid, zeros
from modemtune.viper import const, micropython, ptr16, ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from modemtune.schemes import Schemes

CEILING = const(3840)  # g, Q12
ORIGIN = const(1 << 26)  # added to the edges, since a kernel's buffers hold no negative value
_LOG_TWO_ONES = const(36909)  # ln(8192), Q12

# -ln(sigmoid(i / 8)), Q11
_SHORTFALL = array("H", (_LOG_TWO_ONES - log(2 * sigmoid(i << 9)) + 1 >> 1 for i in range(66)))


@micropython.viper
def _penalise(
    penalty: ptr16, count: int, axes: ptr32, edges: ptr32, slope: int, shortfall: ptr16
) -> object:
    """Set each scheme's penalty to -ln(s1 s2 s3) in Q11, or 65535 if that is less."""
    reach = (32 << 16) // slope  # samples in Q4; further out a sigmoid is 0 or 1
    rows = axes[0]
    columns = axes[1]
    for scheme in range(count):
        subcarriers = axes[2 + scheme // columns % rows] << 4
        prefix = axes[2 + rows + scheme % columns] << 4
        total = 0
        for edge in range(3):
            inside = ORIGIN - edges[edge]
            if edge == 0:
                inside += subcarriers
            elif edge == 1:
                inside += prefix
            else:
                inside = 0 - inside - subcarriers - prefix
            if inside < 0 - reach:
                total += 65535
            elif inside < reach:
                x = inside * slope >> 5  # Q11
                if x < 0:
                    x = 0 - x
                    total += x
                if x < 8 << 11:
                    i = x >> 8
                    total += shortfall[i] - ((shortfall[i] - shortfall[i + 1]) * (x & 255) >> 8)
        penalty[scheme] = total if total < 65535 else 65535
    return None


class Boundaries:
    """`spread` and `span` are the measured delay spread and coherence time in samples, or 0."""

    def __init__(
        self, schemes: "Schemes", spread: int, span: int, slope_milli: int, learning_rate: int
    ) -> None:
        self._slope = from_milli(whole("slope_milli", slope_milli, 1, 1000))
        self._stride = whole("learning_rate", learning_rate, 0, 1000) * self._slope >> 6  # Q6
        rows, columns = schemes.subcarriers, schemes.prefixes
        self._axes = array("i", (len(rows), len(columns)) + rows + columns)
        margin = 5 * ONE // self._slope  # an unmeasured boundary starts clear of every scheme
        start = (
            spread * 2364 // 1000 if spread else min(rows) - margin,  # equation 9
            spread or min(columns) - margin,
            span or max(rows) + max(columns) + margin,
        )
        self.edges = zeros("i", 3)  # ORIGIN + c1, c2, c3 in samples, Q4
        self.penalty = zeros("H", len(schemes))
        self._sigmoids = zeros("H", 3)
        self._slopes = zeros("i", 3)
        for edge in range(3):
            self.edges[edge] = ORIGIN + (min(start[edge], 1 << 21) << 4)
        self._penalise()

    def _penalise(self) -> None:
        _penalise(self.penalty, len(self.penalty), self._axes, self.edges, self._slope, _SHORTFALL)

    def viability(self, scheme: int) -> int:
        """Return s1 s2 s3 in Q12, within 4 / 4096."""
        axes, edges = self._axes, self.edges
        subcarriers = axes[2 + scheme // axes[1] % axes[0]] << 4
        prefix = axes[2 + axes[0] + scheme % axes[1]] << 4
        first = self._sigmoid(0, subcarriers + ORIGIN - edges[0])
        second = self._sigmoid(1, prefix + ORIGIN - edges[1])
        third = self._sigmoid(2, edges[2] - ORIGIN - subcarriers - prefix)
        return (first * second + 2048 >> 12) * third + 2048 >> 12

    def _sigmoid(self, edge: int, inside: int) -> int:
        reach = (16 * ONE << 4) // self._slope
        self._sigmoids[edge] = sigmoid(max(-reach, min(inside, reach)) * self._slope >> 4)
        return self._sigmoids[edge]

    def gradient(self, scheme: int, outcome: int) -> "array[int]":
        """Return dJ/dc over the slope, in Q12, for a delivered share in Q12. Within 0.02.

        With q = g s1 s2 s3 and J = -y ln q - (1 - y) ln(1 - q):
            dJ / d ln q = (q - y) / (1 - q)
            d ln q / dc = -slope (1 - s), with the opposite sign for c3
        """
        q = self.viability(scheme) * CEILING + 2048 >> 12
        for edge in range(3):
            self._slopes[edge] = (outcome - q) * (ONE - self._sigmoids[edge]) // (ONE - q)
        self._slopes[2] = -self._slopes[2]
        return self._slopes

    def learn(self, scheme: int, outcome: int) -> None:
        gradient = self.gradient(scheme, outcome)
        for edge in range(3):
            moved = self.edges[edge] - (gradient[edge] * self._stride + 8192 >> 14)
            self.edges[edge] = max(0, min(moved, 2 * ORIGIN))
        self._penalise()
