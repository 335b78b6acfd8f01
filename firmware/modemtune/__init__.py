"""Learn a modem's best transmission settings from delivery feedback, in integers only."""

__version__ = "0.1.0"
