"""A network to simulate. Whatever reaches C has passed the checks here."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass

from modemtune_host.irsa.checks import flag, number, whole
from modemtune_host.irsa.degrees import Distribution, mean_degree, normalise
from modemtune_host.irsa.receiver import Capture, receiver_fields

MAX_SLOTS = 1_000_000
MAX_PACKETS_PER_SOURCE = 65_535
MAX_PACKETS = 10_000_000
MAX_REPLICAS = 50_000_000


@dataclass(frozen=True)
class Model:
    """In each frame of `slots`, each of `sources` sends `packets`, each as several replicas."""

    slots: int
    sources: int
    packets: int
    distribution: Distribution
    """Relative weights by degree; kept as probabilities by ascending degree."""
    _: KW_ONLY
    distinct_slots: bool = False
    """Whether one source's packets avoid each other's slots."""
    activity: float = 1.0
    """The probability that a source sends in a frame."""
    fade: float = 0.0
    """The probability that a replica vanishes, neither decodable nor interfering."""
    jam: float = 0.0
    """The probability that a slot yields nothing."""
    iterations: int | None = None
    """A cap. One iteration decodes every slot that is decodable when it starts."""
    cancellation: bool = True
    mud: int = 1
    """A slot that holds at most this many packets gives them all."""
    capture: Capture | None = None

    def __post_init__(self) -> None:
        checked = {
            "slots": whole("slots", self.slots, 1, MAX_SLOTS),
            "sources": whole("sources", self.sources, 1, MAX_PACKETS),
            "packets": whole("packets", self.packets, 1, MAX_PACKETS_PER_SOURCE),
            "distribution": normalise(self.distribution),
            "distinct_slots": flag("distinct_slots", self.distinct_slots),
            "activity": number("activity", self.activity, 0, 1),
            "fade": number("fade", self.fade, 0, 1),
            "jam": number("jam", self.jam, 0, 1),
        }
        vars(self).update(checked)
        receiver_fields(self.iterations, self.cancellation, self.mud, self.capture)
        self._check_fit()

    def _check_fit(self) -> None:
        degree = max(self.distribution)
        if degree > self.slots:
            raise ValueError(f"the distribution's degree {degree} exceeds the {self.slots} slots")
        if self.fewest_slots > self.slots:
            raise ValueError(
                f"distinct_slots needs up to {self.fewest_slots} slots for {self.packets} "
                f"packets of degree {degree}, and there are {self.slots}"
            )
        packets = self.sources * self.packets
        if packets > MAX_PACKETS:
            raise ValueError(
                f"sources x packets is {packets:,}; a frame holds at most {MAX_PACKETS:,} packets"
            )
        replicas = packets * mean_degree(self.distribution)
        if replicas > MAX_REPLICAS:
            raise ValueError(
                f"sources x packets x the distribution's mean degree is {replicas:,.0f}; "
                f"a frame holds at most {MAX_REPLICAS:,} replicas"
            )

    def __hash__(self) -> int:
        return hash((self.slots, self.sources, self.packets, *self.distribution.items()))

    @property
    def fewest_slots(self) -> int:
        """The shortest frame in which these sources could place their replicas."""
        return max(self.distribution) * (self.packets if self.distinct_slots else 1)

    @property
    def load(self) -> float:
        """The mean number of packets offered per slot."""
        return self.activity * self.sources * self.packets / self.slots


def sources_at(loads: Iterable[float], slots: int, packets: int, activity: float) -> list[int]:
    """Return the nearest numbers of sources for `loads`, each number once."""
    per_source = whole("packets", packets, 1, MAX_PACKETS_PER_SOURCE) * number(
        "activity", activity, 1e-9, 1
    )
    size = whole("slots", slots, 1, MAX_SLOTS)
    counts = (round(number("load", load, 1e-9, MAX_PACKETS) * size / per_source) for load in loads)
    return list(dict.fromkeys(max(count, 1) for count in counts))
