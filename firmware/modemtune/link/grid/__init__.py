"""The estimators for an OFDM grid, or for any table with a channel model of the user's own."""

from modemtune.link.counts import Counts
from modemtune.link.grid import fitted
from modemtune.link.grid.channel import HARD, HILL, SOFT, SigmoidChannel
from modemtune.link.grid.ensemble import Ensemble, new_terms
from modemtune.link.grid.features import Features
from modemtune.link.grid.sea import Sea
from modemtune.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from modemtune.fixed import Random
    from modemtune.link.estimator import Estimator
    from modemtune.link.interfaces import Model
    from modemtune.schemes import Schemes

_EVEN = const(1_000_000)  # odds, in millionths
_AGAINST_OWN_MODEL = const(20_000)  # its author knows the modem


def estimators(
    schemes: "Schemes", random: "Random", model: "Model | None", spread: int, span: int
) -> "tuple[Counts, list[Estimator]]":
    """Return the counts, an ensemble for each model, and a spare that is free to start afresh."""
    terms = new_terms()
    if model is not None:
        counts = Counts(schemes, _AGAINST_OWN_MODEL)
        return counts, [Ensemble(model, random, terms, odds) for odds in (_EVEN, 0)]
    # The fewer the schemes, the less a model saves, and the less it is worth risking a wrong one.
    counts = Counts(schemes, fitted.UNMODELLED * _EVEN // len(schemes))
    features = Features(schemes)
    kinds = (SOFT, _EVEN), (SOFT, 0), (HARD, fitted.HARD), (HILL, fitted.HILL)
    seas: list[Estimator] = []
    for kind, odds in kinds:
        channel = SigmoidChannel(features, kind)
        channel.measure(spread, span)
        seas.append(Sea(channel, random, terms, odds))
    return counts, seas
