"""Emulated modems, the water between them, and virtual boards that run programs against them."""
