"""Boards and MicroPython runtimes: building, flashing and talking to the firmware."""
