"""The firmware's two ends over a half-duplex link, with every millisecond of overhead counted."""

from dataclasses import dataclass
from math import ceil

import numpy as np

from modemtune.session.receiver import Receiver
from modemtune.session.sender import Sender
from modemtune_host.sim.channels import Link


@dataclass(frozen=True)
class Result:
    goodput: float  # payload that arrived, in bit/s
    possible: float  # for an oracle that needs no control messages
    overhead: float  # the share of the time spent waiting on control messages


def run(sender: Sender, link: Link, duration_ms: int, control_loss: float, seed: int) -> Result:
    """Send for a time, over which the link's phases are spread evenly.

    Each announcement holds the data up for a round trip, whether or not it is answered.
    `control_loss` is the share of messages lost in each direction.
    """
    terms = sender.terms
    if link.schemes.objective.per_joule:
        raise ValueError("a session is timed by an objective in bit/s, not in bit/J")
    receiver = Receiver(terms)
    control, data = (np.random.default_rng([seed, stream]).random for stream in (3, 4))
    packet_ms = (1000 * link.spent).tolist()
    bits = (link.worth * link.spent).tolist()
    time = arrived = waited = 0.0
    while (now := ceil(time)) < duration_ms:
        if announcement := sender.announce(now):
            if control() >= control_loss:
                answer = receiver.hear(announcement, now + terms.round_trip_ms // 2)
                if answer and control() >= control_loss:
                    sender.hear(answer, now + terms.round_trip_ms)
        elif (tag := sender.tag(now)) is not None:
            scheme = sender.scheme
            delivery = link.phases[now * len(link.phases) // duration_ms].item(scheme)
            time += packet_ms[scheme]
            if data() < delivery and receiver.listen(ceil(time)) == scheme:
                receiver.count(tag)
                arrived += bits[scheme]
            continue
        time += terms.round_trip_ms
        waited += terms.round_trip_ms
    possible = np.mean(link.bests)
    return Result(1000 * arrived / time, float(possible), waited / time)
