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
        self.arriving, self.written = [], []
        self.take_order()
        self.now = self.until
        self.ticks_offset = -self.now - 60_000  # they wrap a minute after each boot

    def take_order(self):
        self.until, lines, self.question = json.loads(sys.stdin.readline())
        self.arriving += lines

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
        if self.arriving and self.arriving[0][0] <= self.now:
            return self.arriving.pop(0)[1].encode() + b"\r\n"
        self.sleep_ms(self.timeout)
        return None


sys.modules["time"] = sys.modules["machine"] = Board()
