"""The C under the address and undefined-behaviour sanitizers."""

import subprocess
from pathlib import Path

SOURCES = Path(__file__).parents[2] / "cffi_build"
STRESS = Path(__file__).with_name("irsa_stress.c")


def test_sanitizers_find_nothing_on_any_path(tmp_path):
    program = tmp_path / "stress"
    flags = ["-std=c11", "-O1", "-Wall", "-Wextra", "-Werror", "-ffp-contract=off"]
    sanitizers = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    files = [STRESS, *SOURCES.glob("*.c")]
    subprocess.run(
        ["cc", *flags, *sanitizers, "-I", SOURCES, *files, "-lm", "-o", program], check=True
    )
    run = subprocess.run([program], capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")
    assert len(set(run.stdout.splitlines())) > 200
