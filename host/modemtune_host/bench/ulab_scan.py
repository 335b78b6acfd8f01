"""The link tuner's scan over schemes with ulab, beside bytecode, on the WebAssembly build."""

from modemtune_host.bench.workloads import Workload
from modemtune_host.board import runtimes

# The scans are those of a real run: its arguments are recorded, then played to both.
_TIMED = """
from array import array
from time import ticks_diff, ticks_ms
from modemtune.link import chooser, scan, scan_ulab

calls = []
def recording(bounds, *rest):
    calls.append((array("H", bounds),) + rest)
    return scan.scan(bounds, *rest)
chooser.scan = recording
tuner = new_tuner()
for step in range(400):
    choice = tuner.choose()
    tuner.observe(choice, feedback(step, choice))

def timed(function, repeats=10):
    copies = [(array("H", call[0]),) + call[1:] for call in calls * repeats]
    start = ticks_ms()
    for call in copies:
        function(*call)
    return ticks_diff(ticks_ms(), start) * 1000 / len(copies)
"""


def times(load: Workload) -> dict[str, float]:
    """Return the microseconds that a scan takes each way, as the best of three."""
    rounds = ["print(timed(scan.scan), timed(scan_ulab.scan))"] * 3
    printed = runtimes.run("wasm-ulab", load.tuner, load.world, _TIMED, *rounds)
    spent = [float(word) for word in printed.split()]
    return {"bytecode_us": min(spent[::2]), "ulab_us": min(spent[1::2])}
