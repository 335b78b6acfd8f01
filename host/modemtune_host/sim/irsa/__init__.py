"""Simulated IRSA networks, and policies compared on them."""
