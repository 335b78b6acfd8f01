"""The memory that the firmware takes: heap on the 32-bit build, and flash for each processor."""

from modemtune_host.bench.workloads import Workload
from modemtune_host.board import build, runtimes

ARCHITECTURES = ("armv6m", "armv7m", "xtensawin", "rv32imc")
AGENT = """
from modemtune.agent import Agent
def new_tuner():
    return Agent(uart=object())
"""

# The WebAssembly build collects only between scripts, so each reading is a script of its own.
_START = "import gc, micropython\nheap = [0, 0, 0]\nkept = [None, None, None]"
_READ = "heap[{}] = gc.mem_alloc()"
_LOOP = """
def loop(tuner, steps):
    micropython.heap_lock()
    try:
        for step in range(steps):
            choice = tuner.choose()
            tuner.observe(choice, feedback(step, choice))
    finally:
        micropython.heap_unlock()
"""


def heap(*scripts: str) -> dict[str, int]:
    """Return the bytes of code, and of data, of one each of what the scripts' `new_tuner` makes."""
    # What is left once the objects are gone is code, the modules that they import late included.
    making = [
        f"{script}\nkept[{i}] = new_tuner(); del new_tuner" for i, script in enumerate(scripts)
    ]
    printed = runtimes.run(
        "wasm",
        *(_START, _READ.format(0), *making, _READ.format(1)),
        *("kept[:] = None, None, None", _READ.format(2), "print(*heap)"),
    )
    empty, full, code_only = map(int, printed.split())
    return {"code": code_only - empty, "data": full - code_only}


def growth(load: Workload, steps: int) -> int:
    """Return the bytes by which the heap grows in so many steps, during which it is locked."""
    printed = runtimes.run(
        "wasm",
        *(_START, load.tuner, load.world, _LOOP, "kept[0] = new_tuner()"),
        *("loop(kept[0], 1)", _READ.format(0)),  # so that like garbage precedes each reading
        *(f"loop(kept[0], {steps})", _READ.format(1), "print(heap[1] - heap[0])"),
    )
    return int(printed)


def flash_bytes() -> dict[str, int]:
    """Return the size of all of the firmware's files, for each kind of board."""
    targets = [*map(build.Target, ARCHITECTURES), build.Target()]
    return {
        str(target): sum(map(len, build.read_tree(build.build(target)).values()))
        for target in targets
    }
