"""Every runtime gives CPython's answers and saved states, inside a 32-bit board's limits.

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


def answers_here(play, execute=exec, lock=lambda: None, unlock=lambda: None):
    player = {"lock": lock, "unlock": unlock}
    execute(PLAYER, player)
    with redirect_stdout(io.StringIO()) as printed:
        try:
            player["play"](*play)
        except Exception as error:
            error.add_note(f"in {play}")
            raise
    return printed.getvalue().splitlines()


@cache
def expected(kind):
    generated = plays.generate(kind, effort=int(os.environ.get("PLAYS", 1)))
    return [(play, answers_here(play)) for play in generated]


def assert_same(play, found, wanted):
    for number, (call, *answers) in enumerate(zip(play.calls, found, wanted, strict=True)):
        assert answers[0] == answers[1], f"at call {number}, {call}, of {play}"


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("runtime", runtimes.RUNTIMES[1:])
def test_micropython_answers_as_cpython_does(runtime, kind):
    locks = NO_LOCK if runtime == "wasm-ulab" else HEAP_LOCK  # ulab allocates its results
    scripts = [
        f"try:\n play(*{tuple(play)!r})\nexcept Exception:\n print({str(play)!r})\n raise"
        for play, _ in expected(kind)
    ]
    printed = iter(runtimes.run(runtime, locks, PLAYER, *scripts).splitlines())
    for play, wanted in expected(kind):
        assert_same(play, [next(printed) for _ in play.calls], wanted)


@pytest.mark.parametrize("kind", KINDS)
def test_no_value_leaves_the_range_of_a_32_bit_board(kind):
    with ExitStack() as hot:
        for play, wanted in expected(kind):
            found = answers_here(
                play, checked.execute, lambda: hot.enter_context(checked.hot()), hot.close
            )
            assert_same(play, found, wanted)


@pytest.mark.parametrize("kind", KINDS)
def test_the_plays_make_the_tuners_change_their_minds(kind):
    varied = [len(set(answers[0].strip("[]").split(", "))) > 1 for _, answers in expected(kind)]
    assert sum(varied) > len(varied) / 3
