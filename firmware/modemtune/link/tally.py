"""Packets delivered and lost, for the most tried of some keys."""

from modemtune.fixed import zeros
from modemtune.viper import const, micropython, ptr16

# A tally is the number of cells in use, then the cells, most tried first. A cell is a key, and
# its packets delivered and lost in Q8.
CELL = const(3)
_MOST = const(64000)  # a busy key's counts follow its last 250 packets
_LEAST = const(26)  # a tenth of a packet


@micropython.viper
def find(cells: ptr16, key: int) -> int:
    """Return where a key's cell starts, or 0."""
    at = 1
    while at < cells[0] * CELL:
        if cells[at] == key:
            return at
        at += CELL
    return 0


@micropython.viper
def _add(cells: ptr16, room: int, at: int, key: int, delivered: int, lost: int) -> object:
    if at:
        delivered += cells[at + 1]
        lost += cells[at + 2]
    else:  # the least tried makes way, if it must
        if cells[0] < room:
            cells[0] += 1
        at = (cells[0] - 1) * CELL + 1
    while delivered + lost > 2 * _MOST:
        delivered >>= 1
        lost >>= 1
    while delivered + lost > _MOST:
        delivered -= delivered + 128 >> 8
        lost -= lost + 128 >> 8
    while at > 1 and cells[at - 2] + cells[at - 1] < delivered + lost:
        for word in range(CELL):
            cells[at + word] = cells[at + word - CELL]
        at -= CELL
    cells[at] = key
    cells[at + 1] = delivered
    cells[at + 2] = lost
    return None


@micropython.viper
def fade(cells: ptr16, kept: int) -> object:
    """Multiply every count by a factor in Q12, and drop what has faded away."""
    at = 1
    while at < cells[0] * CELL:
        cells[at + 1] = cells[at + 1] * kept + 2048 >> 12
        cells[at + 2] = cells[at + 2] * kept + 2048 >> 12
        if cells[at + 1] + cells[at + 2] < _LEAST:
            cells[0] = at // CELL
        at += CELL
    return None


class Tally:
    def __init__(self, room: int) -> None:
        self.room = room
        self.cells = zeros("H", 1 + CELL * room)

    def add(self, key: int, delivered: int, lost: int) -> None:
        """Count packets, in Q8 and together below 2**29."""
        _add(self.cells, self.room, find(self.cells, key), key, delivered, lost)

    def delivered(self, key: int) -> int:
        """Return the packets delivered, in Q8."""
        at = find(self.cells, key)
        return self.cells[at + 1] if at else 0

    def lost(self, key: int) -> int:
        """Return the packets lost, in Q8."""
        at = find(self.cells, key)
        return self.cells[at + 2] if at else 0
