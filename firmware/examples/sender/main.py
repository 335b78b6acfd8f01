"""The sending end, for a modem that must be told the scheme. Rewrite its three functions."""

import time
from binascii import hexlify, unhexlify

from machine import UART, Pin

from modemtune import scenario
from modemtune.link import LinkTuner
from modemtune.session.sender import Sender
from modemtune.session.terms import Terms
from modemtune.store import Store

TERMS = Terms(scenario.schemes, scenario.safe, scenario.round_trip_ms, scenario.silence_ms)

# Name your board's pins. readline waits `timeout` ms for each byte; with 0 it splits lines.
uart = UART(1, 9600, tx=Pin(4), rx=Pin(5), timeout=20)


def send_control(message):
    """Send 8 bytes on the modem's robust channel."""
    uart.write(b"CONTROL %s\n" % hexlify(message))


def read_control():
    """Return a message that has arrived on the robust channel, or None."""
    line = uart.readline()
    return unhexlify(line[8:24]) if line and line.startswith(b"CONTROL ") else None


def send_data(scheme, packet):
    """Send a packet, and return when it has left the modem."""
    uart.write(b"DATA %d %s\n" % (scheme, hexlify(packet)))
    time.sleep_ms(scenario.schemes.packet_ms[scheme])


def next_payload():
    """Return your application's next 126 bytes."""
    return bytes(126)


tuner = LinkTuner(scenario.schemes, seed=1, **scenario.options)
store = Store("link.state")
store.restore(tuner)
print(store.problem or "Ready")
sender = Sender(tuner, TERMS)

while True:
    try:
        if answer := read_control():
            sender.hear(answer, time.ticks_ms())
        if announcement := sender.announce(time.ticks_ms()):
            send_control(announcement)
        elif (tag := sender.tag(time.ticks_ms())) is not None:
            send_data(sender.scheme, tag.to_bytes(2, "big") + next_payload())
        else:
            store.save_if_due(tuner, time.ticks_ms())
            time.sleep_ms(100)
    except (OSError, ValueError) as error:  # a full disk or a garbled line must not end the link
        print(error)
