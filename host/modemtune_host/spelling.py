"""The error for a name that is not known, with the nearest one that is."""

from collections.abc import Iterable
from difflib import get_close_matches


def unknown(kind: str, name: object, known: Iterable[str]) -> ValueError:
    choices = list(known)
    near = get_close_matches(str(name).lower(), choices, n=1, cutoff=0.55)
    hint = f"did you mean {near[0]!r}?" if near else f"expected one of {', '.join(choices)}"
    return ValueError(f"unknown {kind} {name!r}; {hint}")
