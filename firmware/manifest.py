# Freezes modemtune into a MicroPython build. Add one of these to the build's manifest:
#     include("path/to/firmware")
#     include("path/to/firmware", role="sender")
import json

with open(f"{options.role or 'package'}.json") as listing:  # noqa: F821
    files = [path.removeprefix("modemtune/") for path, _ in json.load(listing)["urls"]]
package("modemtune", files=files)  # noqa: F821
