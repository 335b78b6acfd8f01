"""A virtual board's boot.py: a UART and a clock for main.py, both driven through the console.

The host sends [time, lines that arrive by then, an expression]. The board runs up to that time,
then answers [lines that it wrote, the expression's value]. So no test depends on real time.
"""

import json
import sys


class Board:
    """Stands in for the `time` and `machine` modules, and for the UART."""

    def __init__(self):
        print("booted")
        self.arriving, self.written = [], []  # bytes with their times, and lines
        self.take_order()
        self.now = self.until
        self.ticks_offset = -self.now - 60_000  # they wrap a minute after each boot

    def take_order(self):
        self.until, lines, self.question = json.loads(sys.stdin.readline())
        for time, line in lines:  # a byte a millisecond, as at 9600 baud
            start = max(time, self.arriving[-1][0] + 1 if self.arriving else 0)
            self.arriving += [(start + i, byte) for i, byte in enumerate(line.encode() + b"\r\n")]

    def ticks_ms(self):
        return (self.now + self.ticks_offset) % (1 << 30)

    def sleep_ms(self, ms):
        self.now += ms
        while self.now > self.until:
            print(json.dumps([self.written, eval(self.question)]))
            self.written = []
            self.take_order()

    def UART(self, number, baud, timeout=0, timeout_char=0):
        self.timeout = timeout
        return self

    def write(self, line):
        self.written.append([self.now, line.decode().strip()])

    def readline(self):
        """As MicroPython's does, wait `timeout` for each byte, and never `timeout_char`."""
        line = bytearray()
        while not line.endswith(b"\n"):
            deadline = self.now + self.timeout
            wait = min(self.arriving[0][0] if self.arriving else deadline, deadline) - self.now
            self.sleep_ms(max(0, wait))
            if not self.arriving or self.arriving[0][0] > self.now:
                break
            line.append(self.arriving.pop(0)[1])
        return bytes(line) or None


sys.modules["time"] = sys.modules["machine"] = Board()
