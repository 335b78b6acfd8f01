"""Simulated links through the firmware's own two ends."""
