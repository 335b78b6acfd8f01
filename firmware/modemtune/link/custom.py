"""The easy way to give the default policy a channel model of your own."""

from modemtune.fixed import zeros
from modemtune.link.odds import CENTRE, MEMBERS, ODDS, ROW, TERM

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array


class CustomModel:
    """Subclass this, write `delivery`, and pass an instance as `LinkTuner(model=...)`.

    The model has `size` parameters, each standard normal before any packet is seen.
    """

    def __init__(self, size: int) -> None:
        self.size = size
        self._parameters = zeros("h", 8)

    def delivery(self, parameters: "array[int]", scheme: int) -> int:
        """Return the scheme's delivery probability in Q12, for parameters in Q10."""
        raise NotImplementedError("a channel model needs a delivery method")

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
