"""Write package.json, the file list for `mpremote mip install`. A test fails when it is stale."""

import json
from pathlib import Path

from modemtune import __version__
from modemtune_host.board.build import sources

PACKAGE_JSON = Path(__file__).with_name("package.json")


def package_json() -> str:
    urls = ",\n".join(f"    {json.dumps([path, path])}" for path in sources())
    return f'{{\n  "version": "{__version__}",\n  "urls": [\n{urls}\n  ]\n}}\n'


if __name__ == "__main__":
    PACKAGE_JSON.write_text(package_json())
