"""What the default policy remembers of the channel: fading counts for the schemes it has tried."""

from modemtune.fixed import zeros
from modemtune.viper import const, micropython, ptr16

CELLS = const(56)  # schemes with counts of their own; the least tried makes way

# `cells` is five columns, most tried first. Counts are packets in Q8. Recent ones, since the
# channel last looked as expected, are part of the counts as well.
_DELIVERED = const(CELLS)
_LOST = const(2 * CELLS)
_RECENT = const(2 * CELLS)  # from a count to its recent part
_USED = const(5 * CELLS)  # the last word: how many cells are in use
_MOST = const(38000)  # a busy scheme's counts follow its last 150 packets or so
_LEAST = const(26)  # a tenth of a packet
_DOUBTED = const(380)  # after a change, older packets count a quarter each and this at most


@micropython.viper
def _sort(cells: ptr16) -> object:
    """Put the most tried first, and drop what has faded away."""
    used = cells[_USED]
    for cell in range(1, used):
        i = cell
        while i and cells[i + _DELIVERED] + cells[i + _LOST] > (
            cells[i - 1 + _DELIVERED] + cells[i - 1 + _LOST]
        ):
            word = i
            while word < _USED:
                kept = cells[word]
                cells[word] = cells[word - 1]
                cells[word - 1] = kept
                word += CELLS
            i -= 1
    while used and cells[used - 1 + _DELIVERED] + cells[used - 1 + _LOST] < _LEAST:
        used -= 1
    cells[_USED] = used
    return None


@micropython.viper
def _scale(cells: ptr16, start: int, stop: int, factor: int) -> object:
    for word in range(start, stop):
        cells[word] = cells[word] * factor + 2048 >> 12
    return None


@micropython.viper
def _copy(source: ptr16, target: ptr16) -> object:
    for word in range(_USED + 1):
        target[word] = source[word]
    return None


@micropython.viper
def find(cells: ptr16, scheme: int) -> int:
    """Return a scheme's cell, or -1."""
    for cell in range(cells[_USED]):
        if cells[cell] == scheme:
            return cell
    return -1


@micropython.viper
def _add(cells: ptr16, cell: int, scheme: int, delivered: int, lost: int) -> object:
    if cell < 0:
        cell = cells[_USED] if cells[_USED] < CELLS else CELLS - 1
        cells[_USED] = cell + 1
        for column in range(5):
            cells[cell + column * CELLS] = 0
        cells[cell] = scheme
    while delivered + lost > _MOST:
        delivered -= delivered >> 2
        lost -= lost >> 2
    room = _MOST - delivered - lost
    old = cells[cell + _DELIVERED] + cells[cell + _LOST]
    keep = (room << 14) // old if old > room else 1 << 14
    for column in range(1, 5):
        word = cell + column * CELLS
        cells[word] = (cells[word] * keep + 8192 >> 14) + (delivered if column & 1 else lost)
    return None


@micropython.viper
def _doubt_older(cells: ptr16, older: ptr16, shelve: int) -> object:
    if shelve:
        older[_USED] = cells[_USED]
    for cell in range(cells[_USED]):
        recently_delivered = cells[cell + _DELIVERED + _RECENT]
        recently_lost = cells[cell + _LOST + _RECENT]
        delivered = cells[cell + _DELIVERED] - recently_delivered
        lost = cells[cell + _LOST] - recently_lost
        if shelve:
            older[cell] = cells[cell]
            older[cell + _DELIVERED] = delivered
            older[cell + _LOST] = lost
        keep = (_DOUBTED << 12) // (delivered + lost + _DOUBTED * 4)
        cells[cell + _DELIVERED] = recently_delivered + (delivered * keep >> 12)
        cells[cell + _LOST] = recently_lost + (lost * keep >> 12)
    return None


class Evidence:
    def __init__(self) -> None:
        self.cells = zeros("H", _USED + 1)
        self.shelf = zeros("H", _USED + 1)  # cells from before what may be an outage

    def delivered(self, scheme: int) -> int:
        cell = find(self.cells, scheme)
        return self.cells[cell + _DELIVERED] if cell >= 0 else 0

    def lost(self, scheme: int) -> int:
        cell = find(self.cells, scheme)
        return self.cells[cell + _LOST] if cell >= 0 else 0

    def add(self, scheme: int, delivered: int, lost: int) -> None:
        """Count packets, in Q8 and together below 2**30."""
        cells = self.cells
        _add(cells, find(cells, scheme), scheme, delivered, lost)
        _sort(cells)

    def fade(self, factor: int) -> None:
        """Multiply every count by a factor in Q12."""
        _scale(self.cells, _DELIVERED, _USED, factor)
        _sort(self.cells)

    def fade_losses(self, factor: int) -> None:
        _scale(self.cells, _LOST, _LOST + CELLS, factor)
        self.settle()
        _sort(self.cells)

    def settle(self) -> None:
        """Let the recent packets join the older ones."""
        _scale(self.cells, _DELIVERED + _RECENT, _USED, 0)

    def doubt_older(self, shelve: bool) -> None:
        """Let a scheme's older packets count as about one, after shelving them if asked."""
        _doubt_older(self.cells, self.shelf, shelve)
        self.settle()
        _sort(self.cells)
        _sort(self.shelf)

    def unshelve(self) -> None:
        _copy(self.shelf, self.cells)
