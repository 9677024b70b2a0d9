"""Reads the querier's tables with their questions, in tables/.

The querier reads a question with a table's columns and the conditions that piwit offers, and marks the
operation, the conditions that hold, and each word that is left over. prepare.py asks some again with a value
gone, or the columns in another order.

    == barn/feed
    Date,Feed,Bags,Paid
    2026-03-01,Oats,4,yes
    --
    how many bags of [oats|Feed = Oats] [last year|Date in] => total of Bags
    when did we last buy {barley} => latest of Date show Date
    how much does a pony eat => none

Square brackets have the words of a condition, and braces those that the table knows nothing of. OPERATIONS
and TEST list the operations and the tests.

Without a table, it tells a question from "next step" or a correction. A line in talk/ is a purpose, a colon
and the words, with `<the thing>`, `[a fact]`, and `||` before a second question.
"""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

OPERATIONS = "none list latest first next count kinds total average highest lowest most fewest"
QUERY = re.compile(r"(\w+)(?: of (.+?))?(?: show (.+))?")
MARK = re.compile(r"\[([^|\[\]]+)\|([^\[\]]+)\]|\{([^{}]+)\}")
TEST = re.compile(r" (=|!=|<=|>=|<|>|has|lacks) (.+)| (in|before|after|since|until|past|future|empty|filled)")


@dataclass(frozen=True)
class Condition:
    column: str
    test: str
    value: str | None


@dataclass
class Piece:
    """A stretch of a question. It may state a condition, or be left over: the table knows nothing of it."""

    text: str
    condition: Condition | None = None
    is_left_over: bool = False


@dataclass
class Question:
    pieces: list[Piece]
    operation: str
    measured: str | None
    shown: str | None


@dataclass
class Table:
    name: str
    columns: list[str]
    rows: list[list[str]]
    questions: list[Question] = field(default_factory=list)
    origin: str = ""

    def cells(self, column: str) -> list[str]:
        return [row[self.columns.index(column)] for row in self.rows]

    def condition(self, text: str) -> Condition:
        for column in sorted(self.columns, key=len, reverse=True):
            if text.startswith(column) and (found := TEST.fullmatch(text[len(column) :])):
                test, value = found[1] or found[3], found[2]
                is_figure = value in self.columns or re.fullmatch(r"-?[\d.]+", value or "")
                if test in ("has", "lacks") and not any(value.lower() in it.lower() for it in self.cells(column)):
                    raise ValueError(f"no cell of {column} has {value}")
                if value and test not in ("has", "lacks") and not is_figure and value not in self.cells(column):
                    raise ValueError(f"{value} is no number, no column and no cell of {column}")
                return Condition(column, test, value)
        raise ValueError(f"{text} is no condition on one of {self.columns}")

    def question(self, line: str) -> Question:
        text, query = line.rsplit(" => ", 1)
        found = QUERY.fullmatch(query.strip())
        if not found or found[1] not in OPERATIONS.split():
            raise ValueError(f"{query} is no query")
        if any(it and it not in self.columns for it in found.groups()[1:]):
            raise ValueError(f"{query} names a column that is not in {self.columns}")
        parts = MARK.split(text)
        pieces = [Piece(parts[0])]
        for words, condition, left, after in zip(parts[1::4], parts[2::4], parts[3::4], parts[4::4], strict=True):
            pieces += [Piece(words, self.condition(condition)) if words else Piece(left, None, True), Piece(after)]
        if any(re.search(r"[][{}|]", it.text) for it in pieces):
            raise ValueError("a stray mark")
        return Question(pieces, found[1], found[2], found[3])


def read(file: Path) -> Iterator[Table]:
    for text in re.split(r"(?m)^== ", file.read_text(encoding="utf-8"))[1:]:
        cells, questions = text.split("\n--\n")
        name, *lines = cells.splitlines()
        columns, *rows = csv.reader(lines)
        if any(len(row) != len(columns) for row in rows):
            raise ValueError(f"{file.name}: a row of {name} is not as long as the header")
        table = Table(name, columns, rows, origin=f"tables/{file.stem}")
        for line in filter(str.strip, questions.splitlines()):
            try:
                table.questions.append(table.question(line))
            except ValueError as error:
                raise ValueError(f"{file.name}: {line}: {error}") from None
        yield table
