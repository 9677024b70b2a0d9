"""Turns the filler's catalogues into examples for train.py. src/slots/spans.rs words its queries in the same way."""

import argparse
import json
import random
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from catalogues import Catalogue, Parameter, Piece, Tool, read

# Each time, a request gets other variations.
ROUNDS = 2
HELD_OUT_EVERY = 20
MAX_DESCRIPTION_WORDS, MAX_LISTED_VALUES = 24, 6

# How often each change is made.
OTHER_VALUE = 0.3
LOWER_CASE = 0.08
NO_DESCRIPTION = 0.08

WORD = re.compile(r"\s*(?:[^\W\d_]+|\d+|\S)")

Example = dict[str, object]


def spoken(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def cut(description: str) -> str:
    return " ".join(description.split()[:MAX_DESCRIPTION_WORDS])


def field_query(tool: Tool, name: str, parameter: Parameter) -> str:
    kind = ", ".join(parameter.values[:MAX_LISTED_VALUES]) or parameter.kind
    owner = f" to {spoken(tool.name)}" if tool.sort == "tool" else ""
    return f"What {'are' if parameter.is_array else 'is'} the {spoken(name)} ({kind}){owner}? {cut(parameter.description)}".strip()


def split(pieces: list[Piece]) -> Iterator[tuple[str, Piece | None, bool]]:
    """Each word with the space before it, the marked piece that it is in, and whether it is the first of that."""
    text = "".join(it.text for it in pieces)
    owners = [it for it in pieces for _ in it.text]
    last = None
    for word in WORD.finditer(text):
        piece = owners[word.end() - 1]
        gap = "\n" if "\n" in word[0] else " " if word[0][0].isspace() or word.start() == 0 else ""
        yield gap + word[0].strip(), piece if piece.parameter else None, piece is not last
        last = piece


class Examples:
    def __init__(self, catalogues: list[Catalogue]) -> None:
        self.chance = random.Random(0)
        self.values: dict[str, list[str]] = defaultdict(list)
        for piece in (piece for it in catalogues for _, pieces in it.requests for piece in pieces):
            if piece.parameter and not piece.value:
                self.values[piece.parameter].append(piece.text)

    def happens(self, share: float) -> bool:
        return self.chance.random() < share

    def varied(self, pieces: list[Piece]) -> list[Piece]:
        """A value may be swapped for one that a parameter of the same name has had."""
        is_lower = self.happens(LOWER_CASE)

        def other(piece: Piece) -> Piece:
            is_swapped = piece.parameter and not piece.value and self.happens(OTHER_VALUE)
            text = self.chance.choice(self.values[piece.parameter or ""]) if is_swapped else piece.text
            return replace(piece, text=text.lower() if is_lower else text)

        return [other(it) for it in pieces]

    def fields(self, tool: Tool, pieces: list[Piece], is_test: bool) -> Iterator[Example]:
        for name, parameter in tool.parameters.items():
            shown = replace(parameter, description="") if not is_test and self.happens(NO_DESCRIPTION) else parameter
            words, spans, flags = [], [], []
            for word, piece, is_first in split(pieces if is_test else self.varied(pieces)):
                own = piece if piece and piece.parameter == name else None
                words.append(word)
                spans.append(("first" if is_first else "next") if own else "outside")
                flags.append(own.value if own and parameter.kind == "boolean" else None)
            yield {"query": field_query(tool, name, shown), "words": words, "labels": {"span": spans, "flag": flags}}

    def of(self, catalogue: Catalogue, is_test: bool) -> Iterator[Example]:
        for tool, pieces in catalogue.requests:
            for example in self.fields(tool, pieces, is_test) if tool else []:
                yield example | {"is_held_out": is_test}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("piwit", help="the program, which this task has no need of")
    parser.add_argument("work", type=Path, help="gets examples.jsonl")
    work = parser.parse_args().work
    catalogues = [it for file in sorted(Path(__file__).parent.glob("catalogues/*.txt")) for it in read(file)]
    lessons = [it for at, it in enumerate(catalogues) if at % HELD_OUT_EVERY]
    make = Examples(lessons)
    examples = [example for it in lessons * ROUNDS for example in make.of(it, False)]
    examples += [example for it in catalogues[::HELD_OUT_EVERY] for example in make.of(it, True)]
    work.mkdir(parents=True, exist_ok=True)
    with (work / "examples.jsonl").open("w", encoding="utf-8") as out:
        out.writelines(json.dumps(it) + "\n" for it in examples)


if __name__ == "__main__":
    main()
