"""Lets a viper kernel run as plain Python, on CPython or on a port with no native emitter.

MicroPython's compiler knows these names by their spelling, so importing them changes nothing
where it emits native code. A kernel takes its buffers as `ptr8`, `ptr16` or `ptr32` arguments,
stores no negative value in them, and keeps every intermediate value inside +-2**30. Viper
rejects `-> None`, so a kernel with no result is annotated `-> object` and returns None.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from typing import TypeAlias, TypeVar

    Kept = TypeVar("Kept")
    ptr8: TypeAlias = bytearray | bytes
    ptr16: TypeAlias = array[int]
    ptr32: TypeAlias = array[int]
else:
    ptr8 = ptr16 = ptr32 = None


def const(value: "Kept") -> "Kept":
    return value


class micropython:
    @staticmethod
    def viper(kernel: "Kept") -> "Kept":
        return kernel
