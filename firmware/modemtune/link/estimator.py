"""What the panel asks of an estimator. Outcomes, SNR and time go in; a mean and a variance out."""

from modemtune.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

LONGEST_MS = const(1 << 26)  # after so long, whatever could change has changed


class Estimator:
    """One account of the link. The default policy holds several, and weighs them by their record.

    A subclass writes `predict`, `learn` and `elapse`, and whichever of the others it needs.
    A *stir* is how far any scheme's score may have moved, in Q11 of a nat.
    """

    #: Every array that learning changes: a copy of them continues with the same decisions.
    memory: "list[array[int]]"
    #: The part of the last prediction's variance that a trial could usefully settle, in Q30.
    variance: int

    birth = 32768  # its credit at the start, and its share of each restart, Q15
    starts_dormant = False  # if so, a restart or `listen` gives it its first credit
    restart_ms = 0  # if it can start afresh, the mean time between changes that call for that
    allows_outages = True  # whether the panel should explain runs of losses for it

    def predict(self, scheme: int) -> int:
        """Return the delivery probability if there is no outage: 1 to 32767, in Q15."""
        raise NotImplementedError

    def learn(self, scheme: int, delivered: int, packets: int, clear: int, say: int) -> int:
        """Take in one outcome of the scheme last predicted, and return the stir.

        It stands for some `packets`, in Q8. `clear`, in Q8, is the chance that it was sent outside
        an outage, and `say`, in Q12, how much this estimator now matters.
        """
        raise NotImplementedError

    def elapse(self, ms: int) -> int:
        """Let up to LONGEST_MS pass. Return the ms for which what it learns is expected to hold."""
        raise NotImplementedError

    def listen(self) -> bool:
        """Prepare for the first SNR reading. Return True to wake, with part of the credit of the
        estimator before it.
        """
        return False

    def hear(self, snr: int) -> int:
        """Take in an SNR in Q8 dB, as if at full power, and return the stir."""
        return 0

    def measure(self, spread: int, span: int) -> None:
        """Take in a delay spread and a coherence time, in samples. Either may be 0, unknown."""

    def restart(self) -> None:
        """Forget the link. Only an estimator with a `restart_ms` is asked to."""
