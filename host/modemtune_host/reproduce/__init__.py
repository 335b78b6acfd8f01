"""The two papers' figures, computed afresh."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    """Something that a paper prints, beside what we get."""

    figure: str
    quantity: str
    paper: str
    ours: str
    note: str = ""
