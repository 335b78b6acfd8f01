"""The base station of an IRSA network, on the modem that the flashed scenario names."""

import time

from machine import UART, Pin

from modemtune import scenario
from modemtune.network.plan import STATION, Plan
from modemtune.network.station import Station
from modemtune.store import Store

modem = scenario.Modem(STATION)
uart = UART(1, modem.baud, tx=Pin(4), rx=Pin(5), rxbuf=4096)  # your board's pins
station = Station(modem, Plan(**scenario.plan), scenario.options)
store = Store("network.state")
station.restore(store)
print(store.problem or "Ready")

while True:
    now = time.ticks_ms()
    modem.feed(uart.read(), now)
    if packet := station.step(now):
        print("From", packet.source, packet.data)  # your application goes here
    modem.wrote(uart.write(modem.output))
    try:
        store.save_if_due(station.tuner, now)
    except OSError as error:  # a full disk must not end the network
        print(error)
    if problem := station.problem or modem.problem:
        print(problem)
        station.problem = modem.problem = None
    time.sleep_ms(10)
