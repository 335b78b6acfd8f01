"""Simulated links and networks, rival policies, and the closed loop that drives a tuner."""
