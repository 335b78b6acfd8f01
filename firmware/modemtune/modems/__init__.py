"""Drivers for modems that read the mode from each packet. See docs/drivers.md.

A board imports only its own: `modems.micromodem`, `modems.popoto`, or one built on `modems.modem`.
"""
