"""Which of the firmware's files a board needs: a role's entry points, and all that they import."""

import ast
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from typing import Any, NamedTuple

from modemtune.schemes import Schemes
from modemtune_host.board import build
from modemtune_host.errors import ModemtuneError

# What a program in each role imports, by its name below `modemtune`.
LINK_ROLES = {
    "sender": ("link", "schemes", "session.sender", "session.terms", "store"),
    "receiver": ("schemes", "session.receiver", "session.terms"),
}
NETWORK_ROLES = {"station": ("irsa", "irsa.source", "store"), "source": ("irsa.source",)}
ROLES = LINK_ROLES | NETWORK_ROLES

Options = Mapping[str, Any]
# Modules that a tuner or the agent imports late and only for some scenarios, and for which.
CHOICES: dict[str, Callable[[Schemes | None, Options], object]] = {
    "link": lambda schemes, _: schemes,
    "schemes": lambda schemes, _: schemes,
    "irsa": lambda schemes, _: not schemes,
    "irsa.source": lambda schemes, _: not schemes,
    "placing": lambda schemes, _: not schemes,
    "link.chooser": lambda _, options: _is_default(options),
    "link.published": lambda _, options: not _is_default(options),
    "link.grid": lambda schemes, _: schemes and schemes.bandwidth_hz,
    "link.table": lambda schemes, _: schemes and not schemes.bandwidth_hz,
    "irsa.default": lambda _, options: _is_default(options),
    "irsa.paper": lambda _, options: not _is_default(options),
}
_NOT_ON_EVERY_BOARD = {"typing", "ulab"}


@dataclass(frozen=True)
class Selection:
    """The modules that match `roots`, with all that they import except the `unused` choices."""

    name: str
    roots: frozenset[str]
    unused: frozenset[str] = frozenset()

    def __or__(self, other: "Selection") -> "Selection":
        return Selection(self.name, self.roots | other.roots, self.unused & other.unused)

    def paths(self, sources: Mapping[str, bytes]) -> list[str]:
        """Return the paths of those of `sources` that are selected."""
        graph = {}
        for path, source in sources.items():
            imports = _imports(source)
            graph[module_name(path)] = _ours(imports.at_once) | _ours(imports.later) - self.unused
        found = _reached(graph, (n for n in graph if any(fnmatchcase(n, r) for r in self.roots)))
        return sorted(path for path in sources if module_name(path) in found)


EVERYTHING = Selection("everything", frozenset("*"))


def select(
    role: str,
    schemes: Schemes | None = None,
    options: Options | None = None,
    also: Iterable[str] = (),
) -> Selection:
    """Return what a role needs for a scenario's schemes and options, or else for any scenario."""
    if role not in suited_to(schemes, options):
        raise ModemtuneError(f"the role must be {' or '.join(suited_to(schemes, options))} here")
    known = set(map(module_name, build.sources()))
    also = [name.removeprefix("modemtune.") for name in also]
    if unknown := [name for name in also if name not in known]:
        raise ModemtuneError(f"the firmware has no module modemtune.{unknown[0]}")
    return narrowed(role, [*ROLES[role], *also], schemes, options)


def narrowed(
    name: str, roots: Iterable[str], schemes: Schemes | None, options: Options | None
) -> Selection:
    """Select `roots`, without the choices that a scenario does not make."""
    unused = []
    if schemes is not None or options is not None:
        unused = [module for module, used in CHOICES.items() if not used(schemes, options or {})]
    return Selection(name, frozenset({*roots, "installed"}), frozenset(unused))


def suited_to(schemes: Schemes | None, options: Options | None) -> list[str]:
    """Return the roles that can use a scenario. Only a link's has schemes."""
    if schemes is not None:
        return list(LINK_ROLES)
    return list(ROLES if options is None else NETWORK_ROLES)


def of_files(name: str, paths: Iterable[str]) -> Selection:
    """Return the selection that does, with this release, what a board's files do."""
    modules = frozenset(map(module_name, paths))
    return Selection(name, modules, frozenset(CHOICES) - modules)


def imported_by(program: bytes) -> set[str]:
    """Return the names below `modemtune` that some source imports."""
    imports = _imports(program)
    return _ours(imports.at_once | imports.later)


def entry_points(sources: Mapping[str, bytes]) -> list[str]:
    """Return the fewest modules whose import loads all of `sources` that any board can load."""
    imports = {module_name(path): _imports(source).at_once for path, source in sources.items()}
    graph = {name: _ours(used) for name, used in imports.items() if not used & _NOT_ON_EVERY_BOARD}
    points: list[str] = []
    for name in sorted(graph, key=lambda name: -len(_reached(graph, [name]))):
        if name not in _reached(graph, points):
            points.append(name)
    return points


def module_name(path: str) -> str:
    """Return "link.tuner" for "modemtune/link/tuner.py" or "link/tuner.mpy"."""
    parts = path.removeprefix("modemtune/").rpartition(".")[0].split("/")
    return ".".join(part for part in parts if part != "__init__")


def _reached(graph: Mapping[str, set[str]], roots: Iterable[str]) -> set[str]:
    found, waiting = set(), list(roots)
    while waiting:
        if (name := waiting.pop()) in graph and name not in found:
            found.add(name)
            waiting += [name.rpartition(".")[0], *graph[name]]  # its package, too
    return found


def _is_default(options: Options) -> bool:
    return bool(options.get("policy", "default") == "default")


def _ours(names: Iterable[str]) -> set[str]:
    return {name.removeprefix("modemtune.") for name in names if name.startswith("modemtune.")}


class _Imports(NamedTuple):
    at_once: frozenset[str]
    later: frozenset[str]  # in a function, or under a condition


@cache
def _imports(source: bytes) -> _Imports:
    body = [node for node in ast.parse(source).body if not build.is_for_mypy(node)]
    at_once = frozenset(_names(body))
    return _Imports(at_once, frozenset(_names(ast.walk(ast.Module(body, [])))) - at_once)


def _names(nodes: Iterable[ast.AST]) -> Iterator[str]:
    """Yield whatever may be a module: in `from a import b`, both a and a.b."""
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
