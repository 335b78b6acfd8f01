"""Two nodes on every port: the same bytes on the water, the same saved state, and no leak."""

from modemtune_host.board import runtimes

# Lost packets, an outage, sleeps of a week, and ticks that wrap as a board's do.
SETUP = """
import gc
from binascii import crc32
from modemtune.fixed import Random
from modemtune.modems.plain import PlainModem
from modemtune.node import Node

chance, TOP = Random(1), (1 << 30) - 1
now, heard, packets = TOP - 5000, 0, 0
nodes, lines = [Node(PlainModem(1)), Node(PlainModem(2))], [b"", b""]

def obey(end, words, is_out):
    if words[0] == "ADDRESS":
        lines[end] += f"MODES {words[1]}: 20 900 200 1000 2000 1200\\n".encode()
        return
    lines[end] += b"SENT\\n"
    data = words[3] if chance.below(8) < (8, 7, 2)[int(words[2])] else "-"
    if not is_out:
        lines[1 - end] += f"HEARD {end + 1} {words[1]} {words[2]} 5 {data}\\n".encode()

def run(steps):
    global now, heard, packets
    for step in range(steps):
        now = now + 500 if now <= TOP - 500 else now - TOP + 499
        for end, node in enumerate(nodes):
            said, lines[end] = lines[end], b""
            node.modem.feed(said, now)
            packets += bool(node.step(now))
            if not end and node.room(2):
                node.send(2, b"data")
            if node.modem.output:
                heard = crc32(node.modem.output, heard)
                for line in node.modem.output.decode().splitlines():
                    obey(end, line.split(), step % 1000 > 850)
                node.modem.wrote(len(node.modem.output))
        if step % 1000 == 500:
            for end, node in enumerate(nodes):
                nodes[end] = Node(PlainModem(end + 1))
                nodes[end].restore(node.save())
                nodes[end].elapse(7 * 86_400_000)
"""
RUN = "run(2000); print(heard, packets, crc32(nodes[0].save()), crc32(nodes[1].save()))"


def test_every_port_sends_and_saves_the_same():
    printed = {runtimes.run(runtime, SETUP, RUN) for runtime in ("cpython", "unix-viper", "wasm")}
    assert len(printed) == 1
    assert int(printed.pop().split()[1]) > 300


def test_the_heap_does_not_grow():
    used = "run(2000); gc.collect(); print(gc.mem_alloc())"
    first, *later = map(int, runtimes.run("unix-viper", SETUP, *[used] * 5).split())
    assert min(later[1:]) - first < 512  # a stale pointer can keep a whole old node for a while
