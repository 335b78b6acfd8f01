"""Changing a scenario's keys from outside the file, for a sweep."""

import re
from typing import Any

_STEP = re.compile(r"([\w-]+)(?:\[([1-9]\d*)\])?")


def change(table: dict[str, Any], key: str, value: Any) -> None:
    """Set a key, named as messages name it: feedback.loss, or channel[2].snr_db.

    A list of tables that is given no number, as in channel.snr_db, has it set in them all.
    """
    first, _, rest = key.partition(".")
    if not (step := _STEP.fullmatch(first)):
        raise ValueError(f"{key!r} is not a key such as feedback.loss or channel[2].snr_db")
    holder: Any = table
    place: str | int = step[1]
    if step[2]:
        found = table.get(step[1], [])
        holder, place = [found] if isinstance(found, dict) else found, int(step[2]) - 1
        if not isinstance(holder, list) or int(step[2]) > len(holder):
            raise ValueError(f"there is no {first}")
    elif rest:
        table.setdefault(step[1], {})
    if not rest:
        holder[place] = value
        return
    for inner in holder[place] if isinstance(holder[place], list) else [holder[place]]:
        if not isinstance(inner, dict):
            raise ValueError(f"{first} is not a table, so it has no key {rest}")
        change(inner, rest, value)
