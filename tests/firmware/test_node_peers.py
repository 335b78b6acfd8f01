"""Several nodes in the same water."""

from collections import Counter

import pytest

from tests.firmware.node_support import MINUTE, MODES, Sea, Station

MINUTES = 30
ALONE = MINUTES * MINUTE / MODES[1][2] * 0.95  # packets that one link with no overhead delivers


def shares(flows, hidden=(), seed=1):
    """Stream along each (source, destination). Return the share of `ALONE` that each delivers."""
    sea = Sea(seed=seed)
    sea.hidden = {frozenset(pair) for pair in hidden}
    stations = {address: Station(sea, address) for address in sorted({*sum(flows, ())})}
    for source, destination in flows:
        stations[source].queue[destination] = 10**9
    sea.run(MINUTES * MINUTE)
    names = [name for station in stations.values() for name in station.received]
    counts = Counter(name.partition(b":")[0].decode() for name in names)
    return [counts[f"{source} to {destination}"] / ALONE for source, destination in flows]


@pytest.mark.parametrize(
    ("flows", "hidden"),
    [
        pytest.param([(1, 3), (2, 3)], [], id="two senders"),
        pytest.param([(1, 3), (2, 3)], [(1, 2)], id="two that cannot hear each other"),
        pytest.param([(1, 4), (2, 4), (3, 4)], [(1, 2)], id="three senders"),
        pytest.param([(1, 2), (1, 3)], [], id="two receivers"),
        pytest.param([(1, 2), (2, 1)], [], id="both ways"),
        pytest.param([(1, 2), (3, 4)], [], id="two links"),
        pytest.param([(1, 2), (2, 3)], [(1, 3)], id="a relay"),
    ],
)
def test_streams_share_the_water(flows, hidden):
    delivered = shares(flows, hidden)
    assert sum(delivered) > 0.55
    assert min(delivered) > 0.25 / len(flows)


def test_a_sensor_gets_a_word_in_beside_a_stream_that_it_cannot_hear():
    sea = Sea([1] * 6)
    sea.hidden = {frozenset((1, 2))}
    stream, sensor, hub = (Station(sea, address) for address in (1, 2, 3))
    stream.queue[3] = 10**9
    sea.run(5 * MINUTE)
    for _ in range(8):
        sensor.queue[3] = 3
        assert sea.run(10 * MINUTE, sensor.is_done)
        sea.run(MINUTE)
    assert sum(name in hub.received for name in sensor.sent) >= 22
    assert len(hub.received) > 0.8 * ALONE * sea.water.now / (MINUTES * MINUTE)


def test_a_peer_that_has_gone_does_not_hold_up_the_others():
    sea = Sea()
    near, far = Station(sea, 1), Station(sea, 2)
    near.queue.update({2: 10**9, 9: 10**9})
    sea.run(MINUTES * MINUTE)
    assert len(far.received) > 0.6 * ALONE
