"""The host's side of modemtune: flash, test in the loop, simulate."""
