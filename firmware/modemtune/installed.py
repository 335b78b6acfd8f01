"""Says which firmware this is. `modemtune flash` fills in a digest of all the source."""

DIGEST = "unknown"
