"""The fields that announcing ends and nodes write alike: an SNR, and a refusal."""

_REFUSAL = 0x30  # its first four bits, in every release


def pack_snr(snr_db: "int | None") -> int:
    """Return seven bits: 0 for none, or else the SNR from -40 to 86 dB."""
    return 0 if snr_db is None else max(-40, min(snr_db, 86)) + 41


def unpack_snr(bits: int) -> "int | None":
    return (bits & 127) - 41 if bits else None


def refusal(message: bytes) -> bytes:
    """Return eight bytes that refuse a message. They repeat its second word, a batch number."""
    return bytes((_REFUSAL, 0)) + (message + bytes(4))[2:4] + bytes(4)


def is_refusal(message: bytes) -> bool:
    return len(message) == 8 and message[0] & 0xF0 == _REFUSAL
