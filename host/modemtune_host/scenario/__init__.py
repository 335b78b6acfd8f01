"""Scenario files: one TOML file for a user's modem, objective and channel, or IRSA network."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from modemtune_host.names.spelling import unknown
from modemtune_host.scenario.changes import change
from modemtune_host.scenario.link import LinkFile, LinkScenario
from modemtune_host.scenario.network import IrsaScenario, NetworkFile
from modemtune_host.scenario.section import explain

__all__ = ["EXAMPLES", "IrsaScenario", "LinkScenario", "example", "load", "load_irsa", "load_link"]

EXAMPLES = {path.stem: path for path in sorted(Path(__file__).with_name("examples").glob("*.toml"))}
MAX_BYTES = 2_000_000
_KEYS = LinkFile.model_fields | NetworkFile.model_fields


def example(name: str) -> Path:
    if name not in EXAMPLES:
        raise unknown("example", name, EXAMPLES)
    return EXAMPLES[name]


def load(source: Path | str, changes: Mapping[str, Any] = {}) -> LinkScenario | IrsaScenario:
    """Read a scenario file, or the example of that name. A ValueError names the key at fault.

    `changes` are values that replace the file's, by keys such as "channel[2].snr_db".
    """
    path = _find(source)
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{source} is larger than {MAX_BYTES // 10**6} MB, so it is no scenario")
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise ValueError(f"{source} is not TOML in UTF-8: {error}") from None
    try:
        for key, value in changes.items():
            change(document, key, value)
        for key in document:
            if key not in _KEYS:
                raise unknown("key", key, _KEYS)
        if "network" in document:
            network = NetworkFile.model_validate(document)
            return network.scenario(network.name or path.stem)
        link = LinkFile.model_validate(document, context=path.resolve().parent)
        return LinkScenario(link, link.name or path.stem)
    except ValidationError as error:
        raise ValueError(f"{source}: {explain(error, document)}") from None
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from None


def load_link(source: Path | str, changes: Mapping[str, Any] = {}) -> LinkScenario:
    scenario = load(source, changes)
    if not isinstance(scenario, LinkScenario):
        raise ValueError(f"{source} describes an IRSA network, not a link")
    return scenario


def load_irsa(source: Path | str, changes: Mapping[str, Any] = {}) -> IrsaScenario:
    scenario = load(source, changes)
    if not isinstance(scenario, IrsaScenario):
        raise ValueError(f"{source} describes a link, not an IRSA network")
    return scenario


def _find(source: Path | str) -> Path:
    path = Path(source)
    if path.is_file():
        return path
    if path.suffix or len(path.parts) != 1:
        raise ValueError(f"there is no scenario file {source}")
    return example(str(source))
