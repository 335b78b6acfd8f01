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


@pytest.mark.parametrize(
    ("package", "user", "used"),
    [(FIRMWARE, "link.chooser", "link.panel"), (HOST, "sim.loop", "sim.turns")],
)
def test_no_files_import_each_other_even_for_types(package, user, used):
    paths = package.rglob("*.py")
    files = {".".join(p.relative_to(package.parent).with_suffix("").parts): p for p in paths}
    files = {name.removesuffix(".__init__"): path for name, path in files.items()}
    graph = {
        module: {name if name in files else name.rpartition(".")[0] for name in imported(path)}
        for module, path in files.items()
    }
    assert f"{package.name}.{used}" in graph[f"{package.name}.{user}"]
    TopologicalSorter(graph).prepare()


def test_the_firmware_leaves_the_loaded_modules_alone():
    assert not [path for path in FIRMWARE.rglob("*.py") if "sys.modules" in path.read_text("utf-8")]


def test_the_firmware_imports_nothing_from_the_host():
    assert not any(uses(FIRMWARE, HOST).values())


def test_nothing_imports_the_command_line():
    assert [part for part, used in uses(HOST, HOST).items() if "cli" in used] == []
