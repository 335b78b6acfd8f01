"""A source in an IRSA network, on the modem that the flashed scenario names."""

import time

from machine import UART, Pin

from modemtune import scenario
from modemtune.network.plan import Plan
from modemtune.network.source import Source

with open("address.txt") as file:  # 1 on the first source, 2 on the second, and so on
    modem = scenario.Modem(int(file.read()))
uart = UART(1, modem.baud, tx=Pin(4), rx=Pin(5), rxbuf=4096)  # your board's pins
source = Source(modem, Plan(**scenario.plan))

while True:
    now = time.ticks_ms()
    modem.feed(uart.read(), now)
    source.step(now)
    modem.wrote(uart.write(modem.output))
    if source.room():
        source.send(now.to_bytes(4, "big"))  # your data goes here: up to `room()` bytes
    if problem := source.problem or modem.problem:
        print(problem)
        source.problem = modem.problem = None
    time.sleep_ms(10)
