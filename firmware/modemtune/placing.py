"""The work behind the protocol's PLACE, apart so that only a board under test loads it."""

from binascii import crc32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from modemtune.irsa import IrsaTuner
    from modemtune.irsa.source import Frames


def checksum(frames: "Frames", tuner: "IrsaTuner", arm: int, frame: int) -> int:
    """Announce a frame and place all of its packets. Return a CRC of their slots."""
    frames.beacon(tuner, arm, frame)
    slots = memoryview(frames.slots)
    check = 0
    for source in range(tuner.sources(arm)):
        for packet in range(frames.packets(source, frame)):
            check = crc32(slots[: frames.place(source, frame, packet)], check)
    return check
