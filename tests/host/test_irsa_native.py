"""The build of the C, life without it, and the C under the sanitizers."""

import os
import runpy
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from modemtune_host.irsa import native

ROOT = Path(__file__).parents[2]
SOURCES = ROOT / "cffi_build"
STRESS = Path(__file__).with_name("irsa_stress.c")


def test_the_decoder_was_built_from_these_very_sources(monkeypatch):
    monkeypatch.chdir(ROOT)
    expected = runpy.run_path("cffi_build/build.py")["SOURCES_CRC"]
    built = getattr(native.lib, "SOURCES_CRC", None)
    assert built == expected, "the last build failed or is old: see `pip install -v -e .`"


@pytest.fixture(scope="module")
def without_compiler(tmp_path_factory):
    """Return a function that runs Python on a wheel that was built with no C compiler."""
    tree, site = tmp_path_factory.mktemp("tree"), tmp_path_factory.mktemp("site")
    for name in ("cffi_build", "firmware", "host"):
        built = shutil.ignore_patterns("*.so", "__pycache__", "*.egg-info")
        shutil.copytree(ROOT / name, tree / name, ignore=built)
    for name in ("pyproject.toml", "setup.py", "README.md"):
        shutil.copy(ROOT / name, tree)
    build = [sys.executable, "-c", "from setuptools.build_meta import *; build_wheel('dist')"]
    subprocess.run(build, cwd=tree, env=os.environ | {"CC": "no-such-compiler"}, check=True)
    with zipfile.ZipFile(next(tree.glob("dist/*.whl"))) as wheel:
        wheel.extractall(site)
    return lambda *arguments: subprocess.run(
        [sys.executable, "-c", *arguments], cwd=site, capture_output=True, text=True
    )


def test_with_no_compiler_everything_imports_and_the_analysis_works(without_compiler):
    run = without_compiler(
        "import importlib, pkgutil, modemtune_host as host\n"
        "for module in pkgutil.walk_packages(host.__path__, 'modemtune_host.'):\n"
        "    if not module.name.endswith(('__main__', 'unpacker')):  # which are programs\n"
        "        importlib.import_module(module.name)\n"
        "print(host.irsa.PATHS, round(host.irsa.threshold({3: 1}), 3))"
    )
    assert (run.stdout, run.stderr) == ("() 0.818\n", "")


def test_a_wheel_holds_the_example_programs(without_compiler):
    run = without_compiler(
        "import importlib.resources as resources\n"
        "print(*resources.files('modemtune_examples').glob('*/main.py'), sep='\\n')"
    )
    shipped = {Path(line).parent.name for line in run.stdout.splitlines()}
    assert shipped == {path.parent.name for path in ROOT.glob("firmware/examples/*/main.py")}
    assert str(ROOT) not in run.stdout


@pytest.mark.parametrize("line", ["irsa sweep", "simulate irsa", "bench speed"])
def test_with_no_compiler_what_needs_the_decoder_says_so_in_one_line(without_compiler, line):
    run = without_compiler("from modemtune_host.cli import main; main()", *line.split())
    assert (run.returncode, run.stdout, run.stderr.count("\n")) == (1, "", 1)
    assert "needs the C decoder" in run.stderr


def test_sanitizers_find_nothing_on_any_path(tmp_path):
    program = tmp_path / "stress"
    flags = ["-std=c11", "-Og", "-Wall", "-Wextra", "-Werror", "-ffp-contract=off"]
    sanitizers = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    files = [STRESS, *SOURCES.glob("*.c")]
    subprocess.run(
        ["cc", *flags, *sanitizers, "-I", SOURCES, *files, "-lm", "-o", program], check=True
    )
    run = subprocess.run([program], capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")
    assert len(set(run.stdout.splitlines())) > 200
