"""The vectorised scan, on the real ulab, against the plain one."""

import json
from array import array

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from modemtune.link.scan import PICKS, scan
from modemtune_host.board import runtimes

words = st.integers(0, 65535) | st.sampled_from([0, 255, 256, 32767, 32768, 65535])
schemes = st.lists(st.tuples(words, words, st.booleans()), min_size=1, max_size=40)
cases = st.lists(st.tuples(schemes, st.integers(0, 4000), words, words), min_size=20, max_size=20)

SCRIPT = """
import json
from array import array
from modemtune.link.scan_ulab import scan
for bounds, worth, allowed, slack, bar, dice in json.loads("{cases}"):
    bounds, found = array("H", bounds), array("H", bounds)
    tables = bounds, array("H", worth), bytearray(allowed)
    listed = scan(*tables, len(bounds), slack, bar, dice, found)
    print(list(bounds), list(found[:listed]))
"""


def arguments(case):
    rows, slack, bar, dice = case
    bounds, worth = [min(a, b) for a, b, _ in rows], [max(a, b) for a, b, _ in rows]
    return bounds, worth, [int(row[2]) for row in rows], slack, bar, dice


def plainly(bounds, worth, allowed, slack, bar, dice):
    bounds, found = array("H", bounds), array("H", bounds)
    listed = scan(
        bounds, array("H", worth), bytearray(allowed), len(bounds), slack, bar, dice, found
    )
    return list(bounds), list(found[:listed])


@settings(max_examples=8)
@given(cases)
def test_ulab_gives_the_same_bounds_and_list(drawn):
    calls = [*map(arguments, drawn), ([7] * 4096, [9] * 4096, [1] * 4096, 1, 7, 1023)]
    printed = runtimes.run("wasm-ulab", SCRIPT.format(cases=json.dumps(calls)))
    assert printed.splitlines() == ["{} {}".format(*plainly(*call)) for call in calls]


@given(schemes, st.integers(0, 4000), words, words)
def test_the_scan_is_exact_in_a_boards_float32(rows, slack, bar, dice):
    """ulab's floats have 64 bits on WebAssembly and 32 on boards, should it compute in them."""
    call = arguments((rows, slack, bar, dice))
    bounds, worth, allowed, slack, bar = (np.float32(value) for value in call[:-1])
    raised = bounds + np.minimum(worth - bounds, slack)
    above = np.nonzero((raised > bar) * allowed)[0].tolist()
    stride = -(-len(above) // PICKS) or 1
    assert (raised.tolist(), above[dice % stride :: stride]) == plainly(*call)


def test_only_a_port_with_ulab_and_no_emitter_uses_it():
    script = """
import sys
from modemtune.link import chooser, scan
print(chooser.scan is not scan.scan)"""
    using = [name for name in runtimes.RUNTIMES if runtimes.run(name, script) == "True\n"]
    assert using == ["wasm-ulab"]
