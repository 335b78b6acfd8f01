"""The measurements behind `modemtune bench`."""
