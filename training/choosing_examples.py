"""What the examples for choosing look like: a query, and the options of which some or none are right."""

import json
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Option:
    subject: str
    """What the parts stand under, such as a heading."""
    parts: list[str]
    features: dict[str, float]
    """What the program knows of it besides. The encoder doesn't see them; calibration weighs them."""
    is_right: bool
    picks: list[bool] | None = None
    """For each part, whether it belongs to the answer. None if that is not known."""
    flag: bool | None = None
    """A further yes or no about a right option, whose meaning is the task's own."""


@dataclass
class Example:
    query: str
    options: list[Option]
    """The likeliest first, as far as the program can tell without the encoder."""
    has_answer: bool
    """It may have one that no option holds."""
    is_held_out: bool
    """It is for calibrating and measuring, and is never trained on."""
    origin: str = ""
    """The file that it was written in."""


def load(path: Path) -> list[Example]:
    with path.open(encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines]
    return [Example(**row | {"options": [Option(**it) for it in row["options"]]}) for row in rows]
