"""Simulated links: their channels, their families, and policies compared on them."""
