"""Every runtime gives the same answers and saved states, inside a 32-bit board's limits.

PLAYS=20 in the environment generates twenty times as many plays.
"""

import io
import os
from contextlib import ExitStack, redirect_stdout
from functools import cache
from pathlib import Path

import pytest

from modemtune_host.board import runtimes
from tests.cross import checked, plays

PLAYER = Path(__file__).with_name("player.py").read_text()
NO_LOCK = "lock = unlock = lambda: None"
HEAP_LOCK = "from micropython import heap_lock as lock, heap_unlock as unlock"
KINDS = ("link", "irsa")


def checked_answers(play, lock, unlock):
    player = {"lock": lock, "unlock": unlock}
    checked.execute(PLAYER, player)
    with redirect_stdout(io.StringIO()) as printed:
        try:
            player["play"](*play)
        except Exception as error:
            error.add_note(f"in {play}")
            raise
    return printed.getvalue().splitlines()


def answers_on(runtime, generated):
    locks = NO_LOCK if runtime == "wasm-ulab" else HEAP_LOCK  # ulab allocates its results
    scripts = [
        f"try:\n play(*{tuple(play)!r})\nexcept Exception:\n print({str(play)!r})\n raise"
        for play in generated
    ]
    printed = iter(runtimes.run(runtime, locks, PLAYER, *scripts).splitlines())
    return [[next(printed) for _ in play.calls] for play in generated]


@cache
def expected(kind):
    """Every worker needs these, so they come from the quickest runtime."""
    generated = plays.generate(kind, effort=int(os.environ.get("PLAYS", 1)))
    return list(zip(generated, answers_on("unix-viper", generated), strict=True))


def assert_same(play, found, wanted):
    for number, (call, *answers) in enumerate(zip(play.calls, found, wanted, strict=True)):
        assert answers[0] == answers[1], f"at call {number}, {call}, of {play}"


def assert_as_viper(runtime, pairs):
    found = answers_on(runtime, [play for play, _ in pairs])
    for (play, wanted), answers in zip(pairs, found, strict=True):
        assert_same(play, answers, wanted)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("runtime", ["unix-bytecode", "wasm"])
def test_bytecode_answers_as_viper_does(runtime, kind):
    assert_as_viper(runtime, expected(kind))


def test_the_one_policy_that_uses_ulab_answers_the_same_with_it():
    """It replaces one kernel, which test_ulab_scan.py compares too, so a third of the plays do."""
    pairs = [
        pair for pair in expected("link") if pair[0].setup[1].get("policy") in (None, "default")
    ]
    assert len(pairs) > 30
    assert_as_viper("wasm-ulab", pairs[::-3])


@pytest.mark.parametrize("kind", KINDS)
def test_cpython_answers_the_same_and_stays_in_the_range_of_a_32_bit_board(kind):
    with ExitStack() as hot:
        for play, wanted in expected(kind):
            found = checked_answers(play, lambda: hot.enter_context(checked.hot()), hot.close)
            assert_same(play, found, wanted)


@pytest.mark.parametrize("kind", KINDS)
def test_the_plays_make_the_tuners_change_their_minds(kind):
    varied = [len(set(answers[0].strip("[]").split(", "))) > 1 for _, answers in expected(kind)]
    assert sum(varied) > len(varied) / 3
