"""A scenario as a module for the board. Whatever a user wrote becomes a literal, never code."""

from collections.abc import Mapping

from modemtune.schemes import Schemes

# A driver's name in a scenario, and its module and class under modemtune.modems
DRIVERS = {
    "micromodem": ("micromodem", "Micromodem"),
    "popoto": ("popoto", "Popoto"),
    "plain": ("plain", "PlainModem"),
    "cancelling": ("cancelling", "CancellingModem"),
}


def scenario_module(
    name: str,
    options: Mapping[str, object],
    schemes: Schemes | None,
    link: Mapping[str, object] | None = None,
) -> str:
    """Each key of `link` becomes a variable, but for "modem", whose driver becomes `Modem`."""
    settings = dict(link or {})
    lines = ["# Written by `modemtune flash` from a scenario file."]
    if modem := settings.pop("modem", None):
        lines.append("from modemtune.modems.{} import {} as Modem".format(*DRIVERS[str(modem)]))
    settings = {"name": name, "options": options, **settings}
    lines += [f"{key} = {_literal(value)}" for key, value in settings.items()]
    if schemes is not None:
        lines.insert(1, "from modemtune.schemes import from_numbers\n")
        # A list, since the numbers of a constant tuple could stay on the heap with the module.
        lines.append(f"schemes = from_numbers({_literal(schemes.numbers())})")
    return "\n".join(lines) + "\n"


def _literal(value: object) -> str:
    match value:
        case bool() | None:
            return repr(value)
        case int():
            return repr(int(value))
        case str():
            return ascii(str(value))
        case Mapping():
            return "{" + ", ".join(f"{_literal(k)}: {_literal(v)}" for k, v in value.items()) + "}"
        case list() | tuple():
            return "[" + ", ".join(map(_literal, value)) + "]"
    raise ValueError(f"a board's tuner takes whole numbers and text, not {value!r}")
