"""Commented scenario files, which `scenario.load` finds by name."""
