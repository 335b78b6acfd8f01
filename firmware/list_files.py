"""Write the file lists that mip and manifest.py read. A test fails when one is stale."""

import json
from pathlib import Path

from modemtune import __version__
from modemtune_host.board import build, roles


def file_lists() -> dict[str, str]:
    """Return package.json, which has everything, and a list for each role, such as sender.json."""
    selections = {"package": roles.EVERYTHING} | {role: roles.select(role) for role in roles.ROLES}
    return {f"{name}.json": _listing(it.paths(build.sources())) for name, it in selections.items()}


def _listing(paths: list[str]) -> str:
    urls = ",\n".join(f"    {json.dumps([path, path])}" for path in paths)
    return f'{{\n  "version": "{__version__}",\n  "urls": [\n{urls}\n  ]\n}}\n'


if __name__ == "__main__":
    for name, listing in file_lists().items():
        Path(__file__).with_name(name).write_text(listing)
