"""Names that users type. One that is not known is reported with the nearest one that is."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from modemtune_host.names.plugins import is_own


def unknown(kind: str, name: object, known: Iterable[str]) -> ValueError:
    choices = list(known)
    near = get_close_matches(str(name).lower(), choices, n=1, cutoff=0.55)
    hint = f"did you mean {near[0]!r}?" if near else f"expected one of {', '.join(choices)}"
    return ValueError(f"unknown {kind} {name!r}; {hint}")


def listed(
    kind: str, asked: Iterable[str], known: Sequence[str], every: Sequence[str], own: bool = False
) -> list[str]:
    """Return each name in lists such as "a,b" once. "all" adds the rest of `every` last.

    With `own`, a name may also be a user's module:Name.
    """
    names = [name.strip() for text in asked for name in text.split(",")]
    for name in names:
        if name not in (*known, "all") and not (own and is_own(name)):
            raise unknown(kind, name, [*every, "all"])
    if "all" in names:
        names += every
    return [name for name in dict.fromkeys(names) if name != "all"]
