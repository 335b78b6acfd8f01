"""The two ends of a tuned link, as state machines with no I/O and no clock. See docs/modem.md.

A board imports only its own end: `session.sender` or `session.receiver`.
"""
