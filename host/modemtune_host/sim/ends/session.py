"""The firmware's announcing ends over a half-duplex link, with all overhead counted."""

from collections.abc import Callable
from math import ceil

import numpy as np

from modemtune.session.receiver import Receiver
from modemtune.session.sender import Sender
from modemtune_host.sim.ends.passage import Deployment, Passage, Result, airtime_ms

_MESSAGE_BYTES = 8


def run(
    new_sender: Callable[[], Sender], passage: Passage, deployment: Deployment, seed: int
) -> Result:
    """Each announcement holds the data up for a round trip, whether or not it is answered."""
    sender = new_sender()
    terms, schemes = sender.terms, passage.link.schemes
    receiver, trip_ms = Receiver(terms), terms.round_trip_ms
    control = np.random.default_rng([seed, 3]).random
    message_ms = min(airtime_ms(schemes, terms.safe, _MESSAGE_BYTES), trip_ms // 2)
    time, due, is_resting = 0.0, 0.0, False
    while not passage.is_over(now := ceil(time)):
        start, has_data = time, time >= due
        # A receiver that will forget must be asked first. A sleeping sender asks when it wakes.
        waits = "receiver" in deployment.sleepers or "sender" not in deployment.sleepers
        if not (has_data or (waits and sender.unreported)):
            if is_resting and "sender" in deployment.sleepers:
                state, sender = sender.tuner.save(), new_sender()
                sender.tuner.restore(state)
                sender.tuner.elapse(ceil(due - time))
            if is_resting and "receiver" in deployment.sleepers:
                receiver = Receiver(terms)
            time, is_resting = due, False
            continue
        if announcement := sender.announce(now):
            time += trip_ms
            passage.count_energy(terms.safe, message_ms)
            if control() >= deployment.control_loss:
                answer = receiver.hear(announcement, now + trip_ms // 2)
                passage.count_energy(terms.safe, message_ms)
                if answer and control() >= deployment.control_loss:
                    sender.hear(answer, now + trip_ms)
        elif has_data and (tag := sender.tag(now)) is not None:
            time += _send(passage, receiver, sender.scheme, tag, time)
            if passage.ends_burst():
                due, is_resting = time + passage.pause_ms(), True
        else:
            time += trip_ms
            if not has_data:
                continue
        passage.count_time(start, time)
    return passage.result()


def _send(passage: Passage, receiver: Receiver, scheme: int, tag: int, time: float) -> float:
    """Send a data packet, and return the ms that it took."""
    schemes = passage.link.schemes
    bits, airtime, parts = schemes.frame_fraction(scheme)
    ms = airtime / parts + schemes.objective.turnaround_ms
    passage.count_packet(ms)
    passage.count_energy(scheme, airtime / parts)
    reception = passage.receive(scheme, ceil(time))
    if reception and receiver.listen(ceil(time + ms)) == scheme:
        receiver.measure(None if reception.snr_db is None else round(reception.snr_db))
        if reception.is_whole:
            receiver.count(tag)
            passage.count_arrival(bits / parts)
    return ms
