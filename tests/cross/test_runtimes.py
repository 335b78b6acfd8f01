"""Finding or installing the runtimes, and what `run` promises about them."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from modemtune_host.board import runtimes
from modemtune_host.errors import ModemtuneError


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(runtimes, "user_cache_path", lambda *_, **__: tmp_path)
    return tmp_path


@pytest.mark.parametrize(("version", "recent"), [("1.29", True), ("2.0", True), ("1.9", False)])
def test_a_micropython_on_path_is_used_if_recent(tmp_path, monkeypatch, version, recent):
    program = tmp_path / "micropython"
    program.write_text(f"#!/bin/sh\necho {version}\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(runtimes, "from_conda_forge", lambda *_: tmp_path / "ours")
    assert (runtimes.micropython.__wrapped__() == program) == recent


def test_many_askers_get_one_announced_installation(cache, capsys):
    def install(prefix):
        prefix.mkdir()
        time.sleep(0.05)
        (prefix / "program").touch()

    def ask(_):
        return (runtimes._installed("tool", "somewhere", install) / "program").exists()

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(ask, range(4)))
    assert capsys.readouterr().err == f"Installing tool from somewhere into {cache / 'tool'}\n"


def test_an_interrupted_installation_starts_afresh(cache):
    (cache / "tool" / "half").mkdir(parents=True)
    prefix = runtimes._installed("tool", "somewhere", lambda prefix: prefix.mkdir())
    assert [path.name for path in prefix.iterdir()] == ["complete"]


@pytest.mark.parametrize("runtime", runtimes.RUNTIMES)
def test_scripts_share_globals_and_an_exception_is_reported(runtime):
    with pytest.raises(ModemtuneError, match=r"(?s)12\n.*ZeroDivisionError"):
        runtimes.run(runtime, "from modemtune.fixed import sqrt", "print(sqrt(144))", "1 // 0")


def test_webassembly_allocates_from_two_to_the_thirtieth():
    script = """
import micropython
def double(n):
    micropython.heap_lock()
    try:
        return n + n
    except MemoryError:
        return "allocates"
    finally:
        micropython.heap_unlock()
print(double(2**29 - 1), double(2**29))"""
    assert runtimes.run("wasm", script).split() == [str(2**30 - 2), "allocates"]


def test_the_unix_heap_can_be_capped():
    with pytest.raises(ModemtuneError, match="MemoryError"):
        runtimes.run("unix-viper", "bytearray(140_000)", heapsize="128K")
