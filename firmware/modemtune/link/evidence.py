"""What the default policy remembers of the channel: fading counts for the schemes it has tried."""

from modemtune.fixed import zeros
from modemtune.viper import const, micropython, ptr16

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

CELLS = const(56)  # schemes with counts of their own; the least tried makes way

# `cells` is five columns, most tried first. Counts are packets in Q8. Recent ones, since the
# channel last looked as expected, are part of the counts as well.
_DELIVERED = const(CELLS)
_LOST = const(2 * CELLS)
_RECENT = const(2 * CELLS)  # from a count to its recent part
_USED = const(5 * CELLS)  # the last word: how many cells are in use
_MOST = const(34000)  # a busy scheme's counts follow its last 130 packets or so
_LEAST = const(26)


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
def find(cells: ptr16, scheme: int) -> int:
    """Return a scheme's cell, or -1."""
    for cell in range(cells[_USED]):
        if cells[cell] == scheme:
            return cell
    return -1


class Evidence:
    def __init__(self) -> None:
        self.cells = zeros("H", _USED + 1)

    def delivered(self, scheme: int) -> int:
        cell = find(self.cells, scheme)
        return self.cells[cell + _DELIVERED] if cell >= 0 else 0

    def lost(self, scheme: int) -> int:
        cell = find(self.cells, scheme)
        return self.cells[cell + _LOST] if cell >= 0 else 0

    def add(self, scheme: int, delivered: int, lost: int) -> None:
        """Count packets, in Q8 and below 2**29."""
        cells = self.cells
        cell = find(cells, scheme)
        if cell < 0:
            cell = min(cells[_USED], CELLS - 1)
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
        """Let the recent packets join the old ones."""
        _scale(self.cells, _DELIVERED + _RECENT, _USED, 0)

    def older_into(self, shelf: "array[int]") -> None:
        """Fill `shelf` with the cells as they were before the recent packets."""
        cells = self.cells
        for word in range(_USED + 1):
            shelf[word] = cells[word]
        for word in range(_DELIVERED, _DELIVERED + _RECENT):
            shelf[word] -= min(cells[word], cells[word + _RECENT])
            shelf[word + _RECENT] = 0
        _sort(shelf)

    def doubt_older(self) -> None:
        """Keep the recent packets, and let all older ones of a scheme count as two at most."""
        cells = self.cells
        for cell in range(cells[_USED]):
            older = 0
            for word in range(cell + _DELIVERED, cell + _LOST + 1, CELLS):
                older += max(0, cells[word] - cells[word + _RECENT])
            keep = (560 << 12) // (older + 1870)
            for word in range(cell + _DELIVERED, cell + _LOST + 1, CELLS):
                recent = min(cells[word], cells[word + _RECENT])
                cells[word] = recent + ((cells[word] - recent) * keep >> 12)
        self.settle()
        _sort(cells)
