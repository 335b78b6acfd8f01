"""The [modem] table of a network's scenario."""

import pytest

from modemtune.network.plan import Plan
from modemtune_host import scenario


def changed(tmp_path, old, new):
    text = scenario.example("irsa-network").read_text()
    assert old in text
    path = tmp_path / "mine.toml"
    path.write_text(text.replace(old, new, 1))
    return scenario.load_irsa(path)


@pytest.mark.parametrize(("driver", "cancels"), [("popoto", False), ("cancelling", True)])
def test_the_simulation_follows_from_the_modem(tmp_path, driver, cancels):
    loaded = changed(tmp_path, '"micromodem"', f'"{driver}"')
    assert (loaded.network.cancellation, loaded.network.distinct_slots) == (cancels, True)
    assert loaded.board_settings["modem"] == driver
    assert Plan(**loaded.board_settings["plan"]).slots == loaded.network.slots


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"micromodem"', '"micromdem"', "micromodem"),
        ("slots = 24", "slots = 24\ncancellation = true", "cancellation is false with a micro"),
        ("nearest_m = 300", "nearest_m = 700", "modem: nearest_m must be"),
        ("mode = 1", "mode = 2", "no mode 2; it has 1, 3, 5"),
        ("payload_bytes = ", "payload_bytes = 190 #", "at most 189 on mode 1"),
        ("farthest_m = 600", "", "modem.farthest_m: this key is required"),
        ("slots = 24\nsources = 6", "slots = 300\nsources = 256", "addresses for 255"),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, message):
    with pytest.raises(ValueError, match=message):
        changed(tmp_path, old, new)
