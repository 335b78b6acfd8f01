"""Example programs, a folder each. The host tools find them as `modemtune_examples`."""
