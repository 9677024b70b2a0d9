"""Reads the tagger's sentences, in sentences/.

The tagger gives each word a tag (request, aside, name, place, value, time, condition, correction, text or
part), marks where each request opens, and leans to a built-in intent. prepare.py makes 24 variations of each
sentence, with other names, asides and punctuation.

    it's like a cave in here, [TurnOn: get the {room:stairs} {light:spots} on]
    [Brightness: {light:lamp} to {value:twenty} {fix:sorry} {value:sixty}]
    Gran used to leave the {thermostat:heating} on all August

A request stands in square brackets, with its intent's heading in home.toml, or else `FollowUp`, `Dictated`,
`Foreign` or `Other`. All else is an aside. The marks are:

- `light`, `fan`, `appliance`, `speaker` and the other nouns of kinds.toml: a device, by what it is. Devices
  and rooms are marked in asides too.
- `room`, `value`, `time`: a place; a number, colour or mode; when, or for how long.
- `if`, `fix`: a condition; the words that open a correction.
- `text`: the speaker's own words. Each item for a list is marked by itself.
- `part`: a part or setting that no intent is for.
- `skip`: idle words within a request.
"""

import re
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

ENGLISH = Path(__file__).parents[2] / "src/language/en"
# The tag of each mark. Any other mark is a kind of device, and its tag is "name".
TAGS = {
    "room": "place",
    "value": "value",
    "time": "time",
    "if": "condition",
    "fix": "correction",
    "text": "text",
    "part": "part",
    "skip": "aside",
}
# As a first word, these kinds of device are verbs.
VERBS = "light|switch|lock|vacuum|hoover"


@dataclass
class Piece:
    text: str
    mark: str | None = None

    def is_device(self) -> bool:
        return self.mark is not None and self.mark not in TAGS


@dataclass
class Stretch:
    """A request, or else an aside."""

    intent: str | None
    pieces: list[Piece] = field(default_factory=list)


Sentence = list[Stretch]


def pieces(text: str) -> list[Piece]:
    parts = re.split(r"\{(\w+):([^{}]+)\}", text)
    found = [Piece(parts[0])]
    for mark, marked, after in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        found += [Piece(marked, mark), Piece(after)]
    return [it for it in found if it.text.strip()]


def parse(line: str) -> Sentence:
    parts = re.split(r"\[(\w+): ([^\[\]]+)\]", line)
    stretches = [Stretch(None, pieces(parts[0]))]
    for intent, request, after in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        stretches += [Stretch(intent, pieces(request)), Stretch(None, pieces(after))]
    return [it for it in stretches if it.pieces]


def written(files: Iterable[Path]) -> Iterator[Sentence]:
    for file in sorted(files):
        lines = file.read_text(encoding="utf-8").splitlines()
        yield from (parse(line) for line in lines if line.strip() and not line.startswith("#"))


def kinds() -> dict[str, str]:
    """The mark for each word for a kind of device."""
    listed = tomllib.loads((ENGLISH / "kinds.toml").read_text(encoding="utf-8"))["kinds"]
    things = [kind for kind in listed[::-1] if "purpose" not in kind]
    first = {kind["domains"][0]: kind["words"][0] for kind in things if "classes" not in kind}
    return {
        word: (kind["words"][0] if kind["domains"][0] == "cover" else first.get(kind["domains"][0], word)).split()[-1]
        for kind in things
        for word in kind["words"]
    }


def built_in() -> Iterator[Sentence]:
    """The examples of the built-in intents, marked by their slots and by the words for kinds of device."""
    marks = kinds()
    marks |= {"kitchen": "room", "upstairs": "room", "here": "room", "this room": "room"}
    noun = re.compile(rf"(?!^(?:{VERBS}) (?!on$|off$))\b({'|'.join(sorted(marks, key=len, reverse=True))})s?\b")
    for key, intent in tomllib.loads((ENGLISH / "home.toml").read_text(encoding="utf-8"))["intents"].items():
        for example in intent["examples"]:
            parts = re.split(r"\[([^\]]+)\]\((\w+)\)", example)
            plain = [noun.sub(lambda it: f"{{{marks[it[1]]}:{it[0]}}}", part) for part in parts[::3]]
            values = [
                f"{{{'text' if intent['slots'][slot]['type'] == 'text' else 'value'}:{value}}}"
                for value, slot in zip(parts[1::3], parts[2::3], strict=True)
            ]
            text = "".join(a + b for a, b in zip(plain, [*values, ""], strict=True))
            yield [Stretch(intent.get("tagged_as", key), pieces(text))]
