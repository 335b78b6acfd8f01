"""The command line tells a user's mistake from a bug."""

import json
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest

from modemtune.checks import whole
from modemtune.fixed import log
from modemtune_host import cli, scenario
from modemtune_host.board.build import translate


def in_a_worker(*call):
    with ProcessPoolExecutor(1) as pool:
        pool.submit(*call).result()


@pytest.mark.parametrize(
    ("fault", "is_bug"),
    [
        pytest.param(lambda: whole("seed", -1, 0, 9), False, id="a check of ours"),
        pytest.param(lambda: in_a_worker(log, 0), False, id="a check of ours in a worker"),
        pytest.param(lambda: in_a_worker(int, "x"), True, id="a built-in in a worker"),
        pytest.param(lambda: whole("seed", Odd(), 0, 9), True, id="a built-in that we call"),
        pytest.param(lambda: json.loads("{"), True, id="another library's check"),
        pytest.param(lambda: translate(None, None, None), True, id="another kind of error"),
    ],
)
def test_only_a_refusal_of_ours_is_the_users_mistake(shell, monkeypatch, fault, is_bug):
    monkeypatch.setattr(scenario, "load", lambda *_: fault())
    monkeypatch.setattr(cli, "_OUR_FOLDERS", [*cli._OUR_FOLDERS, Path(__file__).parent])
    status, _, said = shell("flash --port missing popoto")
    if is_bug:
        assert (status, "Traceback" in said, "a bug in modemtune" in said) == (70, 1, 1)
    else:
        assert (status, said.count("\n"), "bug" in said) == (1, 1, False)


def test_a_slip_in_a_user_s_own_policy_is_not_called_our_bug(shell, tmp_path, monkeypatch):
    (tmp_path / "slipped.py").write_text("def Policy(schemes, seed):\n    return seed + None\n")
    monkeypatch.syspath_prepend(tmp_path)
    status, _, said = shell("simulate link popoto --policy slipped:Policy --runs 2 --packets 5")
    assert (status, "Traceback" in said, "a bug in modemtune" in said) == (1, True, False)
    assert said.rstrip().endswith("slipped.py")


class Odd(str):
    """Lies in any range, and then fails in `int`."""

    __ge__ = __le__ = lambda *_: True
