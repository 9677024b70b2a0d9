"""Reads the filler's catalogues, in catalogues/.

The filler reads a question such as "What is the city (text) to find hotels?" with the slot's description, and
then the text, and marks the words that give the value.

    ==
    tool find_hotels | Search for hotels in a city
      city! text | Where to search
      sort enum(price,rating) | Order of the results
    find_hotels: somewhere in [city: Leeds], [sort=price: cheapest first]
    -: book me a train to Leeds

`==` opens a catalogue. `record` in place of `tool` stands for a document's fields. `!` marks a required
parameter, `[]` after its type an array, and `-` a request for none of the tools. The `label` entries only
serve to fit the weights in src/classify.rs.

The base is tinyroberta-squad2 because, after 8,000 examples, it marks 0.58 of the held-out arguments exactly,
and all-MiniLM-L6-v2 0.20. A cosine chooses the tool, since neither learns that as well.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

TOOL = re.compile(r"(tool|record|label) (\S+) \| ?(.*)")
PARAMETER = re.compile(r"\s+([^\s!]+)(!?) (text|integer|number|boolean|date|time|enum\((.*?)\))(\[\])? \| ?(.*)")
MARK = re.compile(r"\[([^\s=:\[\]]+)(?:=([^\[\]]+?))?: ([^\[\]]+)\]")


@dataclass
class Parameter:
    kind: str
    description: str
    values: list[str]
    is_required: bool
    is_array: bool


@dataclass
class Tool:
    """`sort` is "tool", "record" for the fields of a document, or "label"."""

    sort: str
    name: str
    description: str
    parameters: dict[str, Parameter] = field(default_factory=dict)


@dataclass
class Piece:
    """A stretch of a request. It gives a `parameter` its own words, or else a listed `value`."""

    text: str
    parameter: str | None = None
    value: str | None = None


@dataclass
class Catalogue:
    tools: dict[str, Tool] = field(default_factory=dict)
    requests: list[tuple[Tool | None, list[Piece]]] = field(default_factory=list)

    def add(self, line: str) -> None:
        if found := TOOL.fullmatch(line):
            self.tools[found[2]] = Tool(found[1], found[2], found[3])
        elif found := PARAMETER.fullmatch(line):
            name, required, kind, values, array, description = found.groups()
            listed = [it.strip() for it in values.split(",")] if values else []
            parameter = Parameter(kind.split("(")[0], description, listed, bool(required), bool(array))
            next(reversed(self.tools.values())).parameters[name] = parameter
        else:
            name, text = line.split(": ", 1)
            tool = None if name == "-" else self.tools[name]
            self.requests.append((tool, pieces(text.replace("\\n", "\n"), tool)))


def pieces(text: str, tool: Tool | None) -> list[Piece]:
    parts = MARK.split(text)
    found = [Piece(parts[0])]
    for name, value, words, after in zip(parts[1::4], parts[2::4], parts[3::4], parts[4::4], strict=True):
        parameter = (tool.parameters if tool else {})[name]
        listed = ["true", "false"] if parameter.kind == "boolean" else parameter.values
        if (value or listed) and value not in listed:
            raise ValueError(f"{name} can't be {value}")
        found += [Piece(words, name, value), Piece(after)]
    if any("[" in it.text or "]" in it.text for it in found):
        raise ValueError("a stray bracket")
    return found


def read(file: Path) -> Iterator[Catalogue]:
    for text in re.split(r"(?m)^==$", file.read_text(encoding="utf-8")):
        catalogue = Catalogue()
        for line in text.splitlines():
            if line.strip() and not line.startswith("#"):
                catalogue.add(line.rstrip())
        if catalogue.requests:
            yield catalogue
