"""The time from a question to its answer, which changes with range."""

from modemtune.viper import const

LONGEST_MS = const(600_000)


def revised(estimate_ms: int, waited_ms: int, is_certain: bool) -> int:
    """Return the estimate after an answer that came `waited_ms` after the latest question.

    Unless it `is_certain` to answer that one, it may answer an earlier one and be slower still.
    So a slow answer always counts in full, and a quick one only in part and when it is certain.
    """
    if waited_ms >= estimate_ms:
        return min(waited_ms, LONGEST_MS)
    return estimate_ms - (estimate_ms - waited_ms >> 2) if is_certain else estimate_ms
