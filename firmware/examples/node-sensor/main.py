"""A node that wakes, sends a few readings, and goes back into deep sleep."""

import time

from machine import UART, Pin, deepsleep

from modemtune import scenario
from modemtune.node import Node
from modemtune.store import Store

ADDRESS, PEER, SLEEP_MS, MOST_AWAKE_MS = 1, 2, 3_600_000, 180_000
modem = scenario.Modem(ADDRESS)
uart = UART(1, modem.baud, tx=Pin(4), rx=Pin(5), rxbuf=4096)  # your board's pins
node = Node(modem, scenario.schemes, scenario.safe, scenario.round_trip_ms, scenario.options)
store = Store("link.state")
store.restore(node)
node.elapse(SLEEP_MS)
print(store.problem or "Ready")
readings = [b"12.3 C", b"35.1 PSU", b"48.0 m"]  # your data goes here

woken = now = time.ticks_ms()
while (readings or not node.is_idle()) and time.ticks_diff(now, woken) < MOST_AWAKE_MS:
    now = time.ticks_ms()
    modem.feed(uart.read(), now)
    node.step(now)
    if readings and node.room(PEER):
        node.send(PEER, readings.pop(0), last=not readings)
    modem.wrote(uart.write(modem.output))
    time.sleep_ms(10)
print(modem.problem or node.problem or "Done")

try:
    if not store.hazard:  # or else a power cut just now could lose the whole disk
        store.save(node)
finally:  # a full disk must not keep the board awake
    deepsleep(SLEEP_MS)
