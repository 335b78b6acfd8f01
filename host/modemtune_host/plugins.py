"""Code of a user's own, named as `module:Name`."""

import os
import sys
from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any


def is_own(name: str) -> bool:
    return ":" in name


def load(name: str) -> Callable[..., Any]:
    """Import a class or function, as `python -m` would: the current folder is searched too."""
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        found = resolve_name(name.replace(".py:", ":"))
    except (ImportError, AttributeError, ValueError, SyntaxError) as error:
        raise ValueError(f"cannot load {name} as module:Name: {error}") from None
    if not callable(found):
        raise ValueError(f"{name} is neither a class nor a function")
    made: Callable[..., Any] = found
    return made
