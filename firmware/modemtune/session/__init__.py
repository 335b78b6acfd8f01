"""The two ends of an announcing link, with no I/O and no clock. See docs/announcing.md.

A board imports only its own end: `session.sender` or `session.receiver`.
"""
