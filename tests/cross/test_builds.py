"""The firmware builds for real boards, and each way of installing it lists all of its files."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

from modemtune_host.board import build, roles, runtimes
from modemtune_host.board.build import Target
from modemtune_host.errors import ModemtuneError

FIRMWARE = Path(__file__).parents[2] / "firmware"
MODULES = [
    path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    for path in build.sources()
    if not path.endswith("/interfaces.py")  # for the type checker alone
]


@pytest.mark.parametrize(
    ("architecture", "number"), [("armv6m", 4), ("armv7m", 5), ("xtensawin", 10), ("rv32imc", 11)]
)
def test_the_firmware_compiles_to_machine_code(architecture, number):
    target = Target.of_board(number << 10 | 0x306, compiles_viper=True)
    assert target == Target(architecture)
    built = build.read_tree(build.build(target))
    for path, source in build.sources().items():
        flags = number << 2 | build.MPY_SUB_VERSION if build.has_kernels(source) else 0
        header = built[path.removesuffix(".py") + ".mpy"][:3]
        assert header == bytes([ord("M"), build.MPY_VERSION, flags]), path


def test_a_port_with_no_native_emitter_compiles_the_source_that_it_is_sent():
    files = build.read_tree(build.build(Target.of_board(0, compiles_viper=False)))
    assert files.keys() == build.sources().keys()
    scripts = [f"compile({source!r}, {path!r}, 'exec'); print(1)" for path, source in files.items()]
    assert runtimes.run("wasm", *scripts).split() == ["1"] * len(files)
    with pytest.raises(ModemtuneError, match="SyntaxError"):
        runtimes.run("wasm", build.sources()["modemtune/fixed.py"].decode())


def test_every_module_imports_on_micropython():
    script = f"""
import sys
for name in {MODULES}:
    try:
        __import__(name)
    except ImportError as error:
        assert "ulab" in str(error), error
print(sys.modules["modemtune.installed"].DIGEST)"""
    assert runtimes.run("unix-viper", script).strip() == build.digest()


def test_a_kernel_that_does_not_compile_is_named():
    source = b"@micropython.viper\ndef f(a: int, b) -> int:\n    return a + b\n"
    with pytest.raises(ModemtuneError, match=r"(?s)modemtune/bad\.py.*line 2"):
        build.translate("modemtune/bad.py", source, Target("armv6m"))


def test_the_file_lists_for_mip_are_fresh():
    for name, wanted in runpy.run_path(str(FIRMWARE / "list_files.py"))["file_lists"]().items():
        assert (FIRMWARE / name).read_text() == wanted, "run python firmware/list_files.py"


@pytest.mark.parametrize("role", [None, *roles.ROLES])
def test_the_freeze_manifest_takes_a_role_or_everything(role, monkeypatch):
    frozen = []
    api = {
        "options": SimpleNamespace(role=role),
        "package": lambda name, files: frozen.extend(f"{name}/{file}" for file in files),
    }
    monkeypatch.chdir(FIRMWARE)  # as MicroPython's manifestfile.py does
    runpy.run_path("manifest.py", api)
    assert frozen == (roles.select(role) if role else roles.EVERYTHING).paths(build.sources())
