"""Makes a list of calls on a tuner and prints all that it answers. Runs on every runtime.

Whoever runs it defines `lock` and `unlock`, which go around the calls that must not allocate.
"""

from binascii import hexlify

from modemtune.fixed import Random, zeros
from modemtune.irsa import IrsaTuner
from modemtune.irsa.source import Frames
from modemtune.link import LinkTuner
from modemtune.schemes import from_numbers


def hot(function, *arguments):
    """Call a function that must not allocate, and which takes its arguments as one tuple."""
    lock()  # noqa: F821
    try:
        return function(arguments)
    finally:
        unlock()  # noqa: F821


class Player:
    def __init__(self, setup):
        self.setup = setup
        self.random = Random(1)
        self.tuner = self.new_tuner()

    def save(self):
        return hexlify(self.tuner.save()).decode()

    def reload(self):
        tuner = self.new_tuner()
        tuner.restore(self.tuner.save())
        self.tuner = tuner


class LinkPlayer(Player):
    def new_tuner(self):
        numbers, options = self.setup
        return LinkTuner(from_numbers(numbers), **options)

    def run(self, steps, sea, batch, delay, snr_db=None):
        """A closed loop. Schemes get through, `ceiling` percent of the time, inside a box."""
        first, last, shortest, ceiling = sea
        schemes = self.tuner.schemes
        columns = len(schemes.prefixes) or 1
        percent = bytearray(len(schemes))
        for scheme in range(len(schemes)):
            row, column = 100 * scheme // len(schemes), 100 * (scheme % columns + 1) // columns
            percent[scheme] = ceiling if first <= row <= last and column >= shortest else 0
        choices = zeros("H", steps)
        hot(self._run, choices, percent, batch, delay, snr_db)
        return list(choices)

    def _run(self, arguments):
        choices, percent, batch, delay, snr_db = arguments
        for step in range(len(choices)):
            choices[step] = self.tuner.choose()
            if step >= delay:
                scheme = choices[step - delay]
                delivered = (batch * percent[scheme] + self.random.below(100)) // 100
                heard = None if snr_db is None else max(-128, snr_db - self.random.below(4))
                self.tuner.observe(scheme, delivered, batch, delay, heard)

    def observe(self, scheme, percent, sent, age, snr_db):
        report = scheme % len(self.tuner.schemes), sent * percent // 100, sent, age, snr_db
        hot(lambda a: self.tuner.observe(a[0], a[1], sent=a[2], age=a[3], snr_db=a[4]), *report)

    def hint(self, *measurements):
        hot(lambda a: self.tuner.hint(a[0], a[1], a[2]), *measurements)

    def elapse(self, ms):
        hot(lambda a: self.tuner.elapse(a[0]), ms)

    def look(self, scheme):
        scheme %= len(self.tuner.schemes)
        return self.tuner.estimate(scheme), self.tuner.optimism(scheme), str(self.tuner.explain())

    def pin(self, scheme):
        self.tuner.pin(scheme and scheme % len(self.tuner.schemes))

    def cap(self, scheme):
        schemes = self.tuner.schemes
        self.tuner.cap(scheme and schemes.rate(scheme % len(schemes)))

    def mask(self, schemes):
        self.tuner.mask([scheme % len(self.tuner.schemes) for scheme in schemes])


class IrsaPlayer(Player):
    def new_tuner(self):
        return IrsaTuner(**self.setup)

    def run(self, steps, collapse, ceiling):
        """A closed loop. `ceiling` percent of packets decode, up to `collapse` percent load."""
        arms = zeros("i", steps)
        for step in range(steps):
            arm = arms[step] = hot(lambda _: self.tuner.choose())
            load = 100 * self.tuner.packets(arm) * self.tuner.sources(arm) // self.setup["slots"]
            self._observe(arm, ceiling if load <= collapse else ceiling // 8)
        return list(arms)

    def observe(self, arm, percent):
        self._observe(arm % self.tuner.arms, percent)

    def _observe(self, arm, percent):
        decoded = zeros("H", self.tuner.sources(arm))
        for source in range(len(decoded)):
            decoded[source] = (self.tuner.packets(arm) * percent + self.random.below(100)) // 100
        hot(lambda _: self.tuner.observe(arm, decoded))

    def resize(self, sources):
        self.tuner.set_sources(1 + sources % self.setup["slots"])

    def place(self, arm, frame, seed, distinct):
        frames = Frames(self.setup["slots"], self.setup["distributions"], seed, distinct)
        beacon = frames.beacon(self.tuner, arm % self.tuner.arms, frame)
        placed = []
        for packet in range(min(3, frames.packets(0, frame))):
            count = hot(lambda a: frames.place(0, frame, a[0]), packet)
            placed.append(list(frames.slots[:count]))
        return list(beacon), placed


def play(kind, setup, calls):
    """Print one line for each call."""
    player = LinkPlayer(setup) if kind == "link" else IrsaPlayer(setup)
    for call in calls:
        try:
            answer = getattr(player, call[0])(*call[1:])
        except ValueError as refusal:
            if call[0] not in ("cap", "mask", "place", "resize"):
                raise
            answer = str(refusal)
        print(repr(answer))
