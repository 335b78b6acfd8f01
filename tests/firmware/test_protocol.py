"""Framing, sequencing and the verbs, with no port."""

import re
from inspect import signature
from itertools import count
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from modemtune import protocol
from modemtune.commands import OPTIONS, Commands
from modemtune.irsa import IrsaTuner
from modemtune.irsa.source import Frames
from modemtune.link import LinkTuner
from modemtune.protocol import PIECE, REPLY, REQUEST, LineReader, Responder, encode
from modemtune.schemes import rate_table
from modemtune_host.scenario.link import TunerSection

texts = st.text(st.characters(min_codepoint=32, max_codepoint=126, exclude_characters="$!"))
pieces = st.tuples(st.integers(0, 99), st.booleans(), texts.map(lambda t: t.encode()[:PIECE]))
values = st.recursive(st.none() | st.integers() | st.text(), st.lists, max_leaves=8)


def read(data, mark=REQUEST):
    return list(filter(None, map(LineReader(mark).feed, data)))


class Session:
    """A responder that answers each message with itself, reversed."""

    def __init__(self, longest=1000):
        self.acted = []
        self.responder = Responder(lambda: b"me", self._act, longest)

    def _act(self, message):
        self.acted.append(message)
        return message[::-1]

    def send(self, number, text, more=False):
        (reply,) = read(self.responder.respond(number, more, text), REPLY)
        assert reply[0] == number
        return reply[1:]


def test_a_line_is_as_the_specification_prints_it():
    assert encode(REQUEST, 0, False, b"ID") == b"$0,ID*B032E9FC\n"


@given(pieces, st.binary(), st.sampled_from([b"\n", b"\r\n", b"\r"]))
def test_a_line_is_found_after_any_bytes_and_with_any_ending(piece, before, ending):
    line = encode(REQUEST, *piece)
    assert len(line) < 64
    assert read(before + line[:-1] + ending)[-1] == piece


@given(pieces, st.data())
def test_a_damaged_line_is_never_read_as_another(piece, data):
    line = bytearray(encode(REQUEST, *piece))
    for _ in range(data.draw(st.integers(1, 4))):
        at = data.draw(st.integers(0, len(line) - 1))
        line[at : at + 1] = data.draw(st.binary(max_size=2))
    assert read(line) in ([], [piece])


@pytest.mark.parametrize("body", [b"x,ID", b"100,ID", b"1;ID", b"12", b",1", b"1," + b"x" * 50])
def test_a_malformed_line_is_ignored_even_with_a_right_checksum(body):
    assert read(b"$" + body + b"*%08X\n" % protocol.crc32(body)) == []


@given(st.lists(values, max_size=4))
def test_fields_survive_and_hold_no_reserved_character(fields):
    text = protocol.to_fields(fields)
    assert protocol.from_fields(text) == fields
    assert not set(text) & set(b"$!;\r\n\x03")


def test_a_board_that_has_had_no_session_says_that_it_reset():
    session = Session()
    assert session.send(7, b"C,0") == (False, protocol.RESET)
    assert session.acted == []


def test_repeats_get_the_same_reply_and_count_once_across_the_wrap():
    session = Session()
    assert session.send(0, b"ID") == (False, b"me")
    number = 0
    for i in range(250):
        number = protocol.following(number)
        assert {session.send(number, b"n%d" % i) for _ in range(3)} == {(False, (b"n%d" % i)[::-1])}
    assert session.acted == [b"n%d" % i for i in range(250)]


def test_an_old_request_is_refused():
    session = Session()
    for number in range(4):
        session.send(number, b"x")
    assert b"out of sequence" in session.send(1, b"x")[1]
    assert len(session.acted) == 3


def test_long_messages_travel_in_pieces_both_ways():
    session = Session()
    session.send(0, b"ID")
    assert session.send(1, b"a" * PIECE, more=True) == (False, b"")
    assert session.send(2, b"bc") == (True, b"cb" + b"a" * (PIECE - 2))
    assert session.send(3, b"") == (False, b"aa")


def test_a_message_over_the_limit_is_refused_whole():
    session = Session(longest=100)
    session.send(0, b"ID")
    for number in range(1, 6):
        assert session.send(number, b"a" * PIECE, more=True) == (False, b"")
    assert session.send(6, b"end")[1].startswith(b'ERR,"ValueError","a message may have 100')
    assert session.send(7, b"next") == (False, b"txen")
    assert session.acted == [b"next"]


def test_a_new_session_forgets_half_a_message():
    session = Session()
    session.send(0, b"ID")
    session.send(1, b"half", more=True)
    session.send(0, b"ID")
    assert session.send(1, b"whole") == (False, b"elohw")


def test_a_new_session_drops_the_hosts_tuners_and_keeps_the_applications():
    commands = Commands([LinkTuner(rate_table([80, 640]))], lambda: 0)
    make = b"LINK," + protocol.to_fields([rate_table([1, 2]).numbers(), {}])
    assert commands.act(make) == b"1"
    commands.identify()
    assert commands.act(b"PIN,0,0;C,0") == b"null;0,0"
    with pytest.raises(ValueError, match="no tuner"):
        commands.act(b"C,1")
    with pytest.raises(ValueError, match="application's"):
        commands.act(b"DROP,0")
    with pytest.raises(ValueError, match="number of tuners"):
        commands.act(b";".join([make] * 9))


def test_a_choice_is_timed_with_the_feedback_before_it_across_the_clocks_wrap():
    readings = iter([2**30 - 3, 4, 100, 111, 200, 205])
    commands = Commands([LinkTuner(rate_table([80, 640]))], lambda: next(readings))
    assert commands.act(b"O,0,1,1;C,0").endswith(b",18")
    assert commands.act(b"C,0").endswith(b",5")


def test_the_agent_knows_every_option_that_can_travel():
    names = set(TunerSection.model_fields)
    for make in LinkTuner, IrsaTuner, Frames:
        names |= {p.name for p in signature(make).parameters.values() if p.kind != p.VAR_KEYWORD}
    assert names - {"schemes", "model", "distributions"} == set(OPTIONS.split())


def test_the_specifications_transcript_is_what_the_agent_says():
    page = (Path(__file__).parents[2] / "docs" / "protocol.md").read_bytes()
    lines = re.findall(rb"^[$!].*\n", page, re.MULTILINE)
    commands = Commands([], count(0, 106).__next__)
    responder = Responder(commands.identify, commands.act, 1000)
    replies = [responder.respond(*read(request)[0]) for request in lines[::2]]
    assert len(replies) == 6
    assert replies[1:] == lines[3::2]  # the first depends on the release and the heap
