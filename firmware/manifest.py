# Freezes modemtune into a MicroPython build: add include("path/to/firmware") to its manifest.
package("modemtune")  # noqa: F821
