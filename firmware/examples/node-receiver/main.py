"""A node that receives from any others, over the modem that the flashed scenario names."""

import time

from machine import UART, Pin

from modemtune import scenario
from modemtune.node import Node

ADDRESS = 2
modem = scenario.Modem(ADDRESS)
uart = UART(1, modem.baud, tx=Pin(4), rx=Pin(5), rxbuf=4096)  # your board's pins
node = Node(modem, scenario.schemes, scenario.safe, scenario.round_trip_ms)

while True:
    now = time.ticks_ms()
    modem.feed(uart.read(), now)
    if packet := node.step(now):
        print(len(packet.data), "bytes from", packet.source)  # your application goes here
    modem.wrote(uart.write(modem.output))
    if problem := modem.problem or node.problem:
        print(problem)
        modem.problem = node.problem = None
    time.sleep_ms(10)
