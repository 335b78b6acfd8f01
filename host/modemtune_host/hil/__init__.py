"""Hardware in the loop: the firmware on a board against simulated worlds, checked on CPython."""
