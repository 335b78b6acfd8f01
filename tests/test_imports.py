"""Imports run one way: the command line, the rest of the host, then the firmware."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FIRMWARE, HOST = ROOT / "firmware" / "modemtune", ROOT / "host" / "modemtune_host"


def imported(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def uses(package, other):
    """Map each module or subpackage of `package` to those of `other` that it imports."""
    graph = {}
    for path in package.rglob("*.py"):
        part = path.relative_to(package).with_suffix("").parts[0]
        names = (name.split(".") for name in imported(path))
        used = {".".join(name[1:2]) for name in names if name[0] == other.name}
        graph.setdefault(part, set()).update(used - {part} if other == package else used)
    return graph


@pytest.mark.parametrize("package", [FIRMWARE, HOST], ids=lambda package: package.name)
def test_no_parts_import_each_other(package):
    graph = uses(package, package)
    assert any(graph.values())
    TopologicalSorter(graph).prepare()  # raises CycleError, which names them


def test_the_firmware_imports_nothing_from_the_host():
    assert not any(uses(FIRMWARE, HOST).values())


def test_nothing_imports_the_command_line():
    assert [part for part, used in uses(HOST, HOST).items() if "cli" in used] == []
