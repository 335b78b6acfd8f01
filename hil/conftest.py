"""These tests talk to a board: the virtual one, or with `pytest hil --port PORT` a real one."""

import pytest

from modemtune_host.board.virtual import VirtualBoard
from tests.conftest import measured_data  # noqa: F401  (a fixture)


def pytest_addoption(parser):
    parser.addoption("--port", help="a board's serial port; the default is the virtual board")


def pytest_configure(config):
    if config.getoption("--port", None) and config.getoption("numprocesses", None):
        raise pytest.UsageError("one board cannot serve several workers: leave out -n")


@pytest.fixture
def board():
    """A blank virtual board, for tests that cut its power, spoil its line or read its files."""
    with VirtualBoard() as board:
        yield board


@pytest.fixture
def port(request):
    """The port of the board under test."""
    return request.config.getoption("--port", None) or request.getfixturevalue("board").port
