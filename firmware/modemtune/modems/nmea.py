"""NMEA sentences: `$`, fields joined by commas, `*`, and a checksum in hex."""


def sentence(body: str) -> bytes:
    return f"${body}*{_xor(body.encode()):02X}\r\n".encode()


def fields(line: bytes) -> "list[str]":
    """Return the type and fields of a line's last sentence. Raise ValueError if it is damaged."""
    start, end = line.rfind(b"$"), line.rfind(b"*")
    if not 0 <= start < end:
        raise ValueError("not a sentence with a checksum")
    body, digits = line[start + 1 : end], line[end + 1 :].strip().decode()
    if int(digits, 16) != (_crc32(body) if len(digits) == 8 else _xor(body)):
        raise ValueError("a sentence's checksum does not match")
    return body.decode().split(",")


def _xor(body: bytes) -> int:
    total = 0
    for byte in body:
        total ^= byte
    return total


def _crc32(body: bytes) -> int:
    """The Micromodem's long checksum, on Koopman's polynomial. Halves keep the numbers small."""
    high = low = 0xFFFF
    for byte in body:
        low ^= byte
        for _ in range(8):
            odd, low, high = low & 1, low >> 1 | (high & 1) << 15, high >> 1
            if odd:
                high ^= 0xD663
                low ^= 0xB05D
    return (high ^ 0xFFFF) << 16 | low ^ 0xFFFF
