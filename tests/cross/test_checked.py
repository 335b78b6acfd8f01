"""The range checker catches what it is there to catch."""

from array import array

import pytest

from tests.cross import checked


def kernel(body):
    namespace = {}
    imports = "from modemtune.viper import micropython, ptr16"
    checked.execute(f"{imports}\n@micropython.viper\ndef f(n: int, p: ptr16): {body}", namespace)
    return namespace["f"]


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        ("return n * n >> 20", "no small integer"),
        ("n <<= 15", "no small integer"),
        ("return -n * n - 1", "no small integer"),
        ("return n / 2", "float"),
        ("return n >> 32", "shifts by 32"),
        ("return p[-1]", "reads item -1"),
        ("return p[p[1]]", "past the end"),
        ("p[-1] += 1", "reads item -1"),
        ("p[2] = 0", "writes item 2"),
        ("p[0] -= 2", "stores -1"),
        ("p[0] = n + n", "stores 65536"),
    ],
)
def test_a_fault_in_a_kernel_is_caught(body, fault):
    with pytest.raises(checked.OutOfRange, match=fault):
        kernel(body)(1 << 15, array("H", [1, 2]))


@pytest.mark.parametrize(
    ("buffer", "fault"), [(array("h", [-1]), "reads -1"), (bytearray(2), "1-byte items")]
)
def test_a_buffer_that_viper_would_misread_is_caught(buffer, fault):
    with pytest.raises(checked.OutOfRange, match=fault):
        kernel("return p[0]")(0, buffer)


def test_the_edges_of_the_range_pass():
    buffer = array("H", [0, 7])
    assert (
        kernel("p[n - n] += 65535; return -n * n + (n * (n - 1) + (n - 1))")(1 << 15, buffer) == -1
    )
    assert list(buffer) == [65535, 7]


def test_other_code_is_checked_only_while_hot():
    schemes = checked.load("modemtune.schemes").rate_table([10**9])
    assert schemes.worth_fraction(0)[0] > checked.LIMIT
    with checked.hot(), pytest.raises(checked.OutOfRange):
        schemes.worth_fraction(0)
