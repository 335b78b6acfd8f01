"""Every MicroPython release that we support compiles the firmware, and the oldest runs it."""

import platform
import shutil
import subprocess
import sys
from dataclasses import replace
from functools import cache

import pytest

from modemtune_host.board import build, roles, runtimes
from modemtune_host.board.build import Target
from modemtune_host.board.flash import deliver

# As the mpy-cross package numbers them. The latest is the one installed.
RELEASES = [
    "1.19.1",
    "1.20.0",
    "1.21.0",
    "1.22.2",
    "1.23.0",
    "1.24.1",
    "1.25.0",
    "1.26.1",
    "1.27.0",
    "1.28.0",
]
COMPILE_SOURCE_FROM = "1.21.0"  # which brought "!r" to f-strings
KERNELS = [path for path, source in build.sources().items() if build.has_kernels(source)]
on_x64 = pytest.mark.skipif(platform.machine() != "x86_64", reason="it runs x64 code")
IMPORT_ALL = "".join(f"import modemtune.{name}\n" for name in roles.entry_points(build.sources()))
PLAY = """
from modemtune.irsa import IrsaTuner
from modemtune.link import LinkTuner
from modemtune.schemes import ofdm_grid, rate_table
for schemes in rate_table([80, 640, 1280, 5120]), ofdm_grid([256, 512, 1024], [64, 128], 25_000):
    tuner = LinkTuner(schemes, seed=3)
    for step in range(300):
        scheme = tuner.choose()
        tuner.observe(scheme, (step * 7 + scheme) % 11 > 2 * scheme, snr_db=step % 9)
    print(list(tuner.save()))
tuner = IrsaTuner(40, 4, [{2: 1}, {2: 1, 3: 1}], seed=3)
for frame in range(60):
    arm = tuner.choose()
    tuner.observe(arm, [min(tuner.packets(arm), 3 + frame % 3)] * tuner.sources(arm))
print(list(tuner.save()))
"""


@cache
def compiler(release):
    def install(prefix):
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", prefix]
        subprocess.run([*pip, f"mpy-cross=={release}.*"], check=True)
        next(prefix.glob("mpy_cross/mpy-cross*")).chmod(0o755)

    prefix = runtimes._installed(f"mpy-cross-{release}", "PyPI", install)
    return next(prefix.glob("mpy_cross/mpy-cross*"))


@pytest.fixture(scope="module")
def learned():
    return runtimes.run("cpython", PLAY)


def compile_with(release, path, architecture, folder):
    given, compiled = folder / "module.py", folder / path.replace(".py", ".mpy")
    given.write_bytes(build.stripped(path, build.sources()[path], Target(architecture)))
    compiled.parent.mkdir(parents=True, exist_ok=True)
    command = [compiler(release), f"-march={architecture}", "-s", path, "-o", compiled, given]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, f"{path} on {release}: {done.stderr}"
    return compiled


@pytest.mark.parametrize("release", RELEASES)
def test_each_release_compiles_the_kernels_for_arm(release, tmp_path):
    for path in build.sources() if release == COMPILE_SOURCE_FROM else KERNELS:
        compile_with(release, path, "armv7m", tmp_path)


@on_x64
@pytest.mark.parametrize("release", RELEASES[1:])
def test_each_releases_machine_code_learns_what_cpython_does(release, tmp_path, learned):
    """The latest interpreter runs it, so an older header is given the latest sub-version."""
    shutil.copytree(build.build(Target()), tmp_path, dirs_exist_ok=True)
    for path in KERNELS:
        compiled = compile_with(release, path, "x64", tmp_path)
        code = bytearray(compiled.read_bytes())
        code[2] |= build.MPY_SUB_VERSION
        compiled.write_bytes(code)
    command = [runtimes.micropython(), "-c", PLAY]
    assert runtimes._output(command, release, MICROPYPATH=str(tmp_path)) == learned


@pytest.mark.parametrize("sub_version", [1, 2])
def test_an_older_board_gets_machine_code_of_its_own_format(sub_version):
    target = Target.of_board(5 << 10 | sub_version << 8 | 6, compiles_viper=True)
    _, built = build.translate("fixed.py", build.sources()["modemtune/fixed.py"], target)
    assert built[:3] == bytes([ord("M"), 6, 5 << 2 | sub_version])


@on_x64
def test_the_oldest_release_imports_everything_and_learns_what_cpython_does(learned):
    oldest = runtimes.from_conda_forge("micropython", RELEASES[0]) / "bin" / "micropython"
    mpy = runtimes._output([oldest, "-c", "import sys; print(sys.implementation._mpy)"], "oldest")
    firmware = str(build.build(Target.of_board(int(mpy), compiles_viper=True)))
    command = [oldest, "-c", IMPORT_ALL + PLAY]
    assert runtimes._output(command, "oldest", MICROPYPATH=firmware) == learned


@pytest.mark.parametrize("inflates", [True, False])
def test_packed_firmware_learns_the_same(learned, inflates, tmp_path):
    target = replace(runtimes.unix_target(), packed=True)
    (tmp_path / "modemtune").mkdir()
    for name, content in deliver(roles.EVERYTHING, target, {}, inflates).files.items():
        (tmp_path / "modemtune" / name).write_bytes(content)
    command = [runtimes.micropython(), "-c", IMPORT_ALL + PLAY]
    assert runtimes._output(command, "packed", MICROPYPATH=str(tmp_path)) == learned
