"""Flashing: choose the build that a board can import, and see it installed through any resets."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from modemtune.schemes import Schemes
from modemtune_host.board import build, packing, roles
from modemtune_host.board.discovery import usb_identity, wait_for_port
from modemtune_host.board.port import ConnectionLost
from modemtune_host.board.repl import PortSettings, connect
from modemtune_host.board.roles import EVERYTHING, Selection
from modemtune_host.board.scenario_module import scenario_module
from modemtune_host.board.staging import Changes, Delivery, Journal, Package, Progress, no_progress
from modemtune_host.errors import ModemtuneError

_FRUITLESS_ATTEMPTS = 5  # in a row
_SCENARIO = "scenario.py"
Say = Callable[[str], object]


@dataclass(frozen=True)
class Flashed:
    port: str  # where the board is now, which a reset may have changed
    machine: str
    target: str
    role: str
    path: str
    digest: str
    changes: Changes
    store_problem: str | None  # why the store will not save on this disk by itself
    safe_disks: list[str]  # where it would


def flash(
    port: str | PortSettings,
    schemes: Schemes | None = None,
    say: Say = lambda message: None,
    *,
    name: str = "",
    options: Mapping[str, object] | None = None,
    link: Mapping[str, object] | None = None,
    role: str | None = None,
    also: Collection[str] = (),
    source: bool = False,
    restart: bool = False,
    progress: Progress = no_progress,
) -> Flashed:
    """Install the firmware, and leave the board at its REPL or, with `restart`, in its main.py.

    `schemes`, `name`, the tuner's `options` and the `link`'s settings become the module
    `modemtune.scenario`; without them the board keeps the one that it has. With a `role`, the
    board gets only what that needs, and the modules named in `also`.
    """
    scenario, needs, imported = {}, roles.ANY_SCENARIO, set()
    if schemes is not None or options is not None:
        scenario[_SCENARIO] = scenario_module(name, options or {}, schemes, link).encode()
        imported = roles.imported_by(scenario[_SCENARIO]) & roles.modules()
        needs = roles.needs_of(schemes, options or {}, driver=bool(link and link.get("modem")))
    select = partial(roles.select, needs=needs, also=[*also, *imported])
    wanted = select(role) if role else EVERYTHING

    def wishes(present: Selection | None) -> list[Selection]:
        if scenario or not present or present.name != role:
            return [wanted]
        # The board keeps its scenario, so it keeps what that needs.
        return [wanted | present, replace(present, roots=present.roots | set(also))]

    others = [] if role else [select(other) for other in roles.suited_to(needs)]
    installation = Installation(wishes, others, scenario, source, restart, say, progress)
    return installation.run(PortSettings(port) if isinstance(port, str) else port)


@dataclass
class Installation:
    """Installs the first that fits of the selections that `wishes` makes of what a board has."""

    wishes: Callable[[Selection | None], Sequence[Selection]]
    to_suggest: Sequence[Selection] = ()
    scenario: Mapping[str, bytes] = field(default_factory=dict)
    source: bool = False
    restart: bool = False
    say: Say = lambda message: None
    progress: Progress = no_progress
    on_interruption: Callable[[ConnectionLost], object] = lambda error: None

    def run(self, settings: PortSettings) -> Flashed:
        """Reconnect after each interruption, for as long as that gets anything done."""
        identity = usb_identity(settings.name)
        journal, fruitless = Journal(), 0
        while True:
            steps = journal.steps
            try:
                return self._attempt(settings, journal)
            except ConnectionLost as error:
                self.on_interruption(error)
                fruitless = 0 if journal.steps > steps else fruitless + 1
                if fruitless == _FRUITLESS_ATTEMPTS:
                    raise ModemtuneError(
                        f"{error}, {fruitless} times with no progress: check its power, and that "
                        "no watchdog resets it this soon"
                    ) from error
                found = wait_for_port(settings.name, identity, settings.wait_s)
                if not found:
                    raise ModemtuneError(f"{error}; flash again to carry on from there") from error
                self.say(f"Carrying on at {found} after an interruption: {error}")
                settings = replace(settings, name=found, expects_resets=True)

    def _attempt(self, settings: PortSettings, journal: Journal) -> Flashed:
        with connect(settings, self.restart) as board:
            package = Package(board, journal)
            target = build.Target.of_board(
                0 if self.source else package.mpy, package.compiles_viper
            )
            delivery = self._choose(package, target)
            changes = package.replace(delivery, self.progress)
            has_store = "store" in delivery.modules
            problem, safe_disks = package.store_problem() if has_store else (None, [])
        if package.compiles_viper and target == build.Target():
            self.say(
                "We have no machine code for this board's MicroPython, so it runs slower: update it"
            )
        changes = replace(changes, kept=[name for name in changes.kept if name != _SCENARIO])
        where = delivery.role, package.path, build.digest()
        return Flashed(
            settings.name, package.machine, delivery.form, *where, changes, problem, safe_disks
        )

    def _choose(self, package: Package, target: build.Target) -> Delivery:
        def prepare(selection: Selection) -> Delivery:
            plain = deliver(selection, target, self.scenario)
            if (
                target.source
                or package.release < packing.FIRST_RELEASE
                or package.fits_twice(plain)
            ):
                return plain
            return deliver(selection, replace(target, packed=True), self.scenario, package.inflates)

        present = EVERYTHING if package.found else None
        if package.role not in (None, EVERYTHING.name):
            present = roles.of_files(package.role, package.modules())
        for selection in self.wishes(present):
            if package.fits(delivery := prepare(selection)):
                return delivery
        fit = [s.name for s in self.to_suggest if package.fits(prepare(s))]
        advice = [f"use --role {'|'.join(fit)}, which would fit"] if fit else []
        if delivery.role in roles.ROLES and not self.scenario:
            advice.append("name a scenario, so that only what it needs is sent")
        raise ModemtuneError(
            f"the board has room for {package.room_kb()} KB, and flashing {delivery.role} needs "
            f"{package.needs_kb(delivery)} KB: {', or '.join(advice) or 'delete some files'}"
        )


def deliver(
    selection: Selection, target: build.Target, extras: Mapping[str, bytes], inflates: bool = True
) -> Delivery:
    """Return a selection's files as they go to a board."""
    spared = roles.ONLY_AS_BYTECODE if target.packed and target.architecture else ()
    sources = {
        path: build.stripped(path, it, target)
        for path, it in build.sources().items()
        if roles.module_name(path) not in spared
    }
    chosen = {path: sources[path] for path in selection.paths(sources)}
    modules = set(map(roles.module_name, chosen))
    built = build.read_tree(build.build(target) / "modemtune")
    firmware = {name: it for name, it in built.items() if roles.module_name(name) in modules}
    if target.packed:
        firmware = packing.pack(firmware, target, inflates)
    entry_points = roles.entry_points({**chosen, **extras})
    return Delivery(selection.name, firmware, extras, entry_points, modules, str(target))
