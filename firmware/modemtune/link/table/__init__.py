"""The estimators for a table of modes, on which one number, the SNR, decides what gets through."""

from modemtune.link.counts import Counts
from modemtune.link.table import fitted
from modemtune.link.table.level import Level

TYPE_CHECKING = False
if TYPE_CHECKING:
    from modemtune.link.estimator import Estimator
    from modemtune.schemes import Schemes


def estimators(schemes: "Schemes") -> "tuple[Counts, list[Estimator]]":
    """Return the counts, a filter that ignores SNR readings, and one that believes them."""
    unordered = fitted.UNORDERED_DESPITE_SHEET if schemes.needed_snr_db else fitted.UNORDERED
    deaf = Level(schemes, None)
    return Counts(schemes, unordered), [deaf, Level(schemes, deaf)]
