"""A node that streams to another, over the modem that the flashed scenario names."""

import time

from machine import UART, Pin

from modemtune import scenario
from modemtune.node import Node
from modemtune.store import Store

ADDRESS, PEER = 1, 2
modem = scenario.Modem(ADDRESS)
uart = UART(1, modem.baud, tx=Pin(4), rx=Pin(5), rxbuf=4096)  # your board's pins
node = Node(modem, scenario.schemes, scenario.safe, scenario.round_trip_ms, scenario.options)
store = Store("link.state")
store.restore(node)
print(store.problem or "Ready")

while True:
    now = time.ticks_ms()
    modem.feed(uart.read(), now)
    node.step(now)
    if room := node.room(PEER):
        node.send(PEER, bytes(room))  # your data goes here: up to `room` bytes
    modem.wrote(uart.write(modem.output))
    try:
        store.save_if_due(node, now)
    except OSError as error:  # a full disk must not end the link
        print(error)
    if problem := modem.problem or node.problem:
        print(problem)
        modem.problem = node.problem = None
    time.sleep_ms(10)
