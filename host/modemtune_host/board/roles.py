"""Which of the firmware's files a board needs: a role's entry points, and all that they import."""

import ast
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import Flag, auto
from fnmatch import fnmatchcase
from functools import cache
from typing import Any, NamedTuple

from modemtune.schemes import Schemes
from modemtune_host.board import build
from modemtune_host.errors import ModemtuneError


class Need(Flag):
    """What a scenario, or a role, can ask of the firmware."""

    TABLE = auto()
    GRID = auto()
    NETWORK = auto()
    DEFAULT_POLICY = auto()
    PUBLISHED_POLICY = auto()
    DRIVER = auto()
    SESSION = auto()  # for a modem that has no driver
    LINK = TABLE | GRID


class Role(NamedTuple):
    need: Need
    imports: tuple[str, ...]  # what its program may import, by name below `modemtune`
    never: tuple[str, ...] = ()  # what those import late, in functions that it never calls


ROLES = {
    "sender": Role(
        Need.LINK, ("link", "schemes", "store", "node", "session.sender", "session.terms")
    ),
    "receiver": Role(
        Need.LINK,
        ("schemes", "node", "session.receiver", "session.terms"),
        never=("link", "node.outgoing", "node.saving", "node.sending"),
    ),
    "station": Role(Need.NETWORK, ("irsa", "irsa.source", "network.station", "store")),
    "source": Role(Need.NETWORK, ("irsa.source", "network.source"), never=("irsa.tuner",)),
}
# Modules that only some scenarios need. Any other that is imported, however late, is sent.
CHOICES = {
    "link": Need.LINK,
    "schemes": Need.LINK,
    "link.table": Need.TABLE,
    "link.grid": Need.GRID,
    "link.chooser": Need.DEFAULT_POLICY,
    "link.published": Need.PUBLISHED_POLICY,
    "node": Need.DRIVER,
    "session.sender": Need.SESSION,
    "session.receiver": Need.SESSION,
    "session.terms": Need.SESSION,
    "irsa": Need.NETWORK,
    "irsa.source": Need.NETWORK,
    "placing": Need.NETWORK,
    "irsa.default": Need.DEFAULT_POLICY,
    "irsa.paper": Need.PUBLISHED_POLICY,
}
ONLY_AS_BYTECODE = ("link.scan_ulab",)  # imported only by a port that runs no machine code
ANY_SCENARIO = ~Need.PUBLISHED_POLICY
_DRIVERS = "modems.*"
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


def needs_of(schemes: Schemes | None, options: Mapping[str, Any], driver: bool = False) -> Need:
    """Return a scenario's needs. Only a link's has schemes."""
    is_default = options.get("policy", "default") == "default"
    policy = Need.DEFAULT_POLICY if is_default else Need.PUBLISHED_POLICY
    if schemes is None:
        return policy | Need.NETWORK
    layout = Need.GRID if schemes.bandwidth_hz else Need.TABLE
    return policy | layout | (Need.DRIVER if driver else Need.SESSION)


def suited_to(needs: Need) -> list[str]:
    return [name for name, role in ROLES.items() if role.need & needs]


def select(name: str, needs: Need = ANY_SCENARIO, also: Collection[str] = ()) -> Selection:
    """Return what a role takes for some needs, and more modules if `also` names any."""
    if name not in suited_to(needs):
        raise ModemtuneError(f"this scenario's role must be {' or '.join(suited_to(needs))}")
    if unknown := set(also) - modules():
        raise ModemtuneError(f"the firmware has no module modemtune.{min(unknown)}")
    role = ROLES[name]
    other_kind = (Need.LINK | Need.NETWORK) & ~role.need
    chosen = narrowed(name, role.imports, needs & ~other_kind)
    # A scenario imports its own modem's driver. With none, any may be wanted.
    drivers = {_DRIVERS} if needs == ANY_SCENARIO else set()
    return Selection(name, chosen.roots | set(also) | drivers, chosen.unused | set(role.never))


def narrowed(name: str, roots: Iterable[str], needs: Need) -> Selection:
    unused = frozenset(module for module, need in CHOICES.items() if not need & needs)
    return Selection(name, frozenset({*roots, "installed"}) - unused, unused)


def of_files(name: str, paths: Iterable[str]) -> Selection:
    """Return the selection that does, with this release, what a board's files do."""
    held = frozenset(map(module_name, paths))
    never = ROLES[name].never if name in ROLES else ()
    return Selection(name, held, frozenset({*CHOICES, *never}) - held)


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


def modules() -> set[str]:
    return set(map(module_name, build.sources()))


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
