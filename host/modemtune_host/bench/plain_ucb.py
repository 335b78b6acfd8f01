"""What a firmware engineer would write without this project: UCB1 on lists of floats.

It runs on MicroPython, and is the unit in which the cost of a decision is stated.
"""

import math


class PlainUcb:
    def __init__(self, rates: "list[int]") -> None:
        self.rates = [float(rate) for rate in rates]
        self.sent = [1] * len(rates)
        self.delivered: list[float] = [0] * len(rates)
        self.packets = 2

    def choose(self) -> int:
        rates, sent, delivered, sqrt = self.rates, self.sent, self.delivered, math.sqrt
        width, best, chosen = 2 * math.log(self.packets), -1.0, 0
        for i in range(len(rates)):
            index = rates[i] * (delivered[i] / sent[i] + sqrt(width / sent[i]))
            if index > best:
                best, chosen = index, i
        return chosen

    def observe(self, scheme: int, delivered: float) -> None:
        self.packets += 1
        self.sent[scheme] += 1
        self.delivered[scheme] += delivered
