"""The easy way to give the default policy a channel model of your own."""

from modemtune.fixed import zeros
from modemtune.link.odds import CENTRE, MEMBERS, ODDS, ROW, TERM

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array


class CustomModel:
    """Subclass this, write `delivery`, and pass an instance as `LinkTuner(model=...)`.

    The model has `size` parameters, each standard normal before any packet is seen. `misfit` is
    how far one scheme may stray from the model: the variance over p (1 - p), in Q12.
    """

    def __init__(self, size: int, misfit: int = 200) -> None:
        self.size, self.misfit = size, misfit
        self._parameters = zeros("h", 8)

    def delivery(self, parameters: "array[int]", scheme: int) -> int:
        """Return the scheme's delivery probability in Q12, for parameters in Q10."""
        raise NotImplementedError("a channel model needs a delivery method")

    def slope(self, parameters: "array[int]", scheme: int, which: int) -> int:
        """Return the derivative of -ln(delivery) by one parameter, in Q8.

        It shapes the ensemble's moves. Left at 0, they are blind but still correct.
        """
        return 0

    def _load(self, members: "array[int]", at: int) -> "array[int]":
        for which in range(self.size):
            self._parameters[which] = members[at + which] - CENTRE
        return self._parameters

    def _level(self, scheme: int) -> int:
        return max(0, min(self.delivery(self._parameters, scheme) >> 4, 255))

    def fit(
        self, members: "array[int]", at: int, terms: "array[int]", count: int, limit: int
    ) -> int:
        self._load(members, at)
        rise = term = 0
        while term < count * TERM and (term == 0 or rise <= limit):
            level = self._level(terms[term])
            energy = terms[term + 1] * ODDS[level] + terms[term + 2] * ODDS[255 - level] >> 6
            terms[term + 4] = energy
            rise += energy - terms[term + 3]
            term += TERM
        return rise

    def predict(self, members: "array[int]", scheme: int, levels: "array[int]") -> None:
        for member in range(MEMBERS):
            self._load(members, member * ROW)
            levels[member] = self._level(scheme)

    def gradient(self, members: "array[int]", at: int, scheme: int, out: "array[int]") -> None:
        parameters = self._load(members, at)
        for which in range(self.size):
            out[which] = 32768 + max(-4095, min(self.slope(parameters, scheme, which), 4095))
