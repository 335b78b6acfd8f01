"""Checks a new tuner's options and makes its policy. A board drops this module afterwards."""

from modemtune.fixed import whole
from modemtune.link.tuner import POLICIES
from modemtune.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from modemtune.link.interfaces import Model, Policy
    from modemtune.link.tuner import LinkTuner
    from modemtune.schemes import Schemes

_SHORT = const(64)  # the most rates for `Table`, whose work and memory grow with their number


def check(schemes: "Schemes", policy: str, model: "Model | None") -> None:
    if policy not in POLICIES:
        raise ValueError(f"policy must be one of {', '.join(POLICIES)}, not {policy!r}")
    if not hasattr(schemes, "log_worth"):
        raise ValueError("schemes must come from ofdm_grid or rate_table")
    if model is not None and policy != "default":
        raise ValueError("only the default policy takes a model")


def make_policy(
    tuner: "LinkTuner",
    model: "Model | None",
    delay_spread_us: int,
    coherence_us: int,
    beta_milli: "int | None",
    papers: "tuple[int, int, int, int]",
) -> "tuple[Policy, tuple[int, ...]]":
    """Return the policy, and the numbers on which the meaning of its memory depends."""
    schemes, name, floor = tuner.schemes, tuner.policy_name, tuner.min_delivery_milli
    spread = _samples("delay_spread_us", delay_spread_us, schemes)
    span = _samples("coherence_us", coherence_us, schemes)
    if beta_milli is not None:
        beta_milli = whole("beta_milli", beta_milli, 0, 8000)
    shared = spread, span, floor, beta_milli or 0
    if name != "default":
        from modemtune.link.published import Published

        return Published(tuner, name, spread, span, floor, beta_milli, *papers), shared + papers
    if model is None and not schemes.bandwidth_hz and len(schemes) <= _SHORT:
        from modemtune.link.table.policy import Table

        return Table(tuner, floor, beta_milli), shared
    from modemtune.link.bayes import Bayes

    if model is None:
        from modemtune.link.channel import SigmoidChannel

        model = SigmoidChannel(schemes, spread, span)
    return Bayes(tuner, model, floor, beta_milli), shared + (model.size, model.misfit)


def _samples(name: str, microseconds: int, schemes: "Schemes") -> int:
    samples = whole(name, microseconds, 0, 1_000_000_000) * schemes.bandwidth_hz
    return min((samples + 999_999) // 1_000_000, 1 << 21)
