"""Code of a user's own, named as `module:Name`."""

import os
import sys
from collections.abc import Callable, Sequence, Sized
from importlib import import_module
from inspect import signature
from numbers import Integral
from operator import attrgetter
from types import ModuleType
from typing import Any


def is_own(name: str) -> bool:
    return ":" in name


def load(name: str) -> Callable[..., Any]:
    """Import a class or function, as `python -m` would: the current folder is searched first."""
    module_name, _, path = name.replace(".py:", ":").partition(":")
    if not all(part.isidentifier() for part in f"{module_name}.{path}".split(".")):
        raise ValueError(f"cannot load {name} as module:Name")
    module = _imported(module_name)
    if module is None:
        raise ValueError(f"cannot load {name} as module:Name: no module named {module_name!r}")
    try:
        found = attrgetter(path)(module)
    except AttributeError:
        where = getattr(module, "__file__", None) or module_name
        raise ValueError(f"cannot load {name} as module:Name: {where} has no {path}") from None
    if not callable(found):
        raise ValueError(f"{name} is neither a class nor a function")
    made: Callable[..., Any] = found
    return made


def _imported(name: str) -> ModuleType | None:
    """Return None if there is no such module. A fault in its own code keeps its traceback."""
    sys.path.insert(0, folder := os.getcwd())
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        return None
    finally:  # or a user's random.py would pass for the library's, in our own later imports
        sys.path.remove(folder)
        if folder not in sys.path:
            sys.path.append(folder)


class OwnPolicy:
    """A user's policy, held to its interface so that a slip is named rather than scored."""

    def __init__(
        self, name: str, noun: str, choices: Sized, seed: int, report: Sequence[str]
    ) -> None:
        self.name, self.noun, self.count = name, noun, len(choices)
        factory = load(name)
        self._check(factory, "the arguments ", (noun, "seed"))
        self.policy = factory(choices, seed)
        self._check(getattr(self.policy, "choose", None), "a method choose", ())
        self._check(getattr(self.policy, "observe", None), "a method observe", report)

    def _check(self, function: Any, what: str, arguments: Sequence[str]) -> None:
        try:
            signature(function).bind(*arguments)
        except TypeError:
            raise ValueError(f"policy {self.name} needs {what}({', '.join(arguments)})") from None

    def choose(self) -> int:
        choice = self.policy.choose()
        if not isinstance(choice, Integral) or not 0 <= int(choice) < self.count:
            raise ValueError(
                f"policy {self.name} chose {choice!r}; the {self.noun} are 0 to {self.count - 1}"
            )
        return int(choice)
