"""Turns the querier's tables and talk into examples for train.py. piwit itself lists what each table offers."""

import argparse
import csv
import io
import json
import random
import re
import subprocess
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from tables import Condition, Piece, Question, Table, read

HERE = Path(__file__).parent
# The day on which the questions are asked.
TODAY = "2027-01-02"
HELD_OUT_EVERY = 15
HEADS = ["purpose", "part", "operation", "role", "shown", "measured", "state", "test"]
# So many of a table's questions are asked again with a value gone from the table, and so many with its columns in another order.
WITHOUT_A_VALUE, SHUFFLED = 0.2, 0.35
# So many questions of other tables, and so many for no table at all, are put to each one.
STRANGERS, PLAIN_QUESTIONS = 1, 3
COMMANDS = 500
# So many questions that a site's notes answer are put to each of its tables.
FOR_NOTES = 16
# So many questions for notes, and so many for tables, also show what is no remark.
NO_REMARKS = 400
# There is less of it than of questions on tables, and each line is shorter.
TALK_ROUNDS = 2

TESTS = {"=": "is", "has": "is", "in": "is", "!=": "not", "lacks": "not", "<": "under", "before": "under"}
TESTS |= {"<=": "at_most", "until": "at_most", ">": "over", "after": "over", ">=": "at_least", "since": "at_least"}
WITHOUT_A_NUMBER = {("=", "0"): "zero", ("<=", "0"): "zero", ("<", "1"): "zero", (">", "0"): "positive"}
WORD = re.compile(r"[^\W_]+|\S")

Example = dict[str, Any]
Offer = dict[str, Any]


def example(words: list[str], labels: dict[str, dict[int, str]], is_held_out: bool) -> Example:
    every = {head: [labels.get(head, {}).get(at) for at in range(len(words))] for head in HEADS}
    return {"words": words, "labels": every, "is_held_out": is_held_out}


def talk(line: str, is_held_out: bool) -> Example:
    purpose, text = line.split(": ", 1)
    words, parts, part = ["say"], {}, "plain"
    for word in WORD.findall(text.replace("||", "|").lower()):
        if word in "<>[]|":
            part = {"<": "thing", "[": "fact", "|": "second"}.get(word, "plain")
        else:
            parts[len(words)] = part
            words.append(word)
            part = "plain" if part == "second" else part
    return example(words, {"purpose": {0: purpose}, "part": {} if purpose == "command" else parts}, is_held_out)


def text_of(question: Question) -> str:
    return "".join(it.text for it in question.pieces)


def offered(condition: Condition, words: int, table: Table, offer: Offer) -> list[int]:
    """The numbers of the offered conditions that together are this one. `words` is the mask of those that state it."""
    own = [(at, it) for at, it in enumerate(offer["conditions"]) if it["column"] == condition.column]
    if condition.value is None:
        return [at for at, it in own if it["value"] is None and it["mask"] & words]
    if numbers := [at for at, it in own if isinstance(it["value"], float) and f"{it['value']:g}" == condition.value]:
        return numbers[:1]
    cells, is_partial = table.cells(condition.column), condition.test in ("has", "lacks")
    wanted = {it for it in cells if (condition.value.lower() in it.lower() if is_partial else it == condition.value)}
    texts = [(at, set(it["value"])) for at, it in own if isinstance(it["value"], list)]
    if exact := [at for at, it in texts if it == wanted]:
        return exact[:1]
    within = [(at, it) for at, it in texts if it <= wanted]
    return [at for at, _ in within] if set().union(*(it for _, it in within)) == wanted else []


def labelled(question: Question, table: Table, offer: Offer, is_held_out: bool) -> Example | None:
    """None if the offer lacks one of the question's conditions."""
    owners = [it for it in question.pieces for _ in it.text]
    pieces = [owners[start] for start in offer["starts"]]
    columns = {name: len(pieces) + 2 + at for at, name in enumerate(offer["columns"])}
    first = len(pieces) + 2 + len(columns)
    if question.operation == "none":
        return example(offer["pieces"], {"operation": {0: "none"}}, is_held_out)
    if set(columns) != set(table.columns):
        return None
    states = dict.fromkeys(columns.values(), "any")
    tests = dict.fromkeys(range(first, len(offer["pieces"])), "no")
    for condition in {it.condition for it in pieces if it.condition}:
        words = sum(1 << at for at, it in enumerate(pieces) if it.condition == condition)
        test, value, column = condition.test, condition.value or "", columns[condition.column]
        if test not in TESTS:
            states[column] = test
        elif (test, value) in WITHOUT_A_NUMBER:
            states[column] = WITHOUT_A_NUMBER[test, value]
        elif found := offered(condition, words, table, offer):
            tests |= {first + at: TESTS[test] for at in found}
        elif value in columns:
            states |= {column: TESTS[test], columns[value]: "bound"}
        else:
            return None
    labels = {
        "operation": {0: question.operation},
        "role": {
            at + 1: "left" if it.is_left_over else "used" if it.condition else "idle" for at, it in enumerate(pieces)
        },
        "shown": {at: "yes" if name == question.shown else "no" for name, at in columns.items()},
        "measured": {at: "yes" if name == question.measured else "no" for name, at in columns.items()},
        "state": states,
        "test": tests,
    }
    return example(offer["pieces"], labels, is_held_out)


def without_a_value(table: Table, question: Question, chance: random.Random) -> Iterator[Table]:
    """With the rows gone that one condition names, its words are left over."""
    named = [it.condition for it in question.pieces if it.condition and it.condition.test in ("=", "has")]
    # What is not in a column of figures or of flags is still understood.
    named = [it for it in named if re.search("[a-zA-Z]{3}", it.value or "") and len(set(table.cells(it.column))) > 3]
    for gone in chance.sample(named, min(1, len(named))):
        value, at = (gone.value or "").lower(), table.columns.index(gone.column)
        rows = [row for row in table.rows if value not in row[at].lower()]
        pieces = [Piece(it.text, None, True) if it.condition == gone else it for it in question.pieces]
        if len(rows) > 3 and not any(value in cell.lower() for row in rows for cell in row):
            yield replace(table, rows=rows, questions=[replace(question, pieces=pieces)])


def varied(table: Table, others: list[Question], plain: list[str], chance: random.Random) -> Iterator[Table]:
    yield replace(
        table,
        questions=[
            *table.questions,
            *(Question([Piece(it)], "none", None, None) for it in chance.sample(plain, PLAIN_QUESTIONS)),
        ],
    )
    for question in table.questions:
        if chance.random() < WITHOUT_A_VALUE:
            yield from without_a_value(table, question, chance)
    order = chance.sample(range(len(table.columns)), len(table.columns))
    rows = [[row[at] for at in order] for row in chance.sample(table.rows, len(table.rows))]
    again = [it for it in table.questions if chance.random() < SHUFFLED or is_rare(it)]
    cells = " ".join([table.name, *table.columns, *(cell for row in table.rows for cell in row)]).lower()
    strangers = [it for it in chance.sample(others, 20) if names_only_strangers(it, cells)][:STRANGERS]
    again += [Question([Piece(text_of(it))], "none", None, None) for it in strangers]
    yield replace(table, columns=[table.columns[at] for at in order], rows=rows, questions=again)


def is_rare(question: Question) -> bool:
    return any(it.condition and it.condition.test not in ("=", "has", "in") for it in question.pieces)


def names_only_strangers(question: Question, cells: str) -> bool:
    named = [it.text for it in question.pieces if it.condition and it.condition.test in ("=", "has")]
    return bool(named) and not any(word in cells for it in named for word in re.findall(r"[a-z]{4,}", it.lower()))


def questions_for_notes(site: str) -> list[str]:
    """Those of the reader's shelf with this name, if there is one."""
    shelves = [it.read_text(encoding="utf-8") for it in sorted(HERE.glob(f"../reader/shelves/{site}.txt"))]
    lines = (line for it in shelves for line in it.split("\n== questions\n")[1].splitlines())
    return [it.split(" | ")[0] for it in lines if it.strip()]


def beside_notes(table: Table, chance: random.Random) -> Table:
    """With questions that its site's notes are for. Those that name its things are the hardest to decline."""
    asked, cells = questions_for_notes(table.name.split("/")[0]), " ".join(map(" ".join, table.rows)).lower()
    chance.shuffle(asked)
    asked.sort(key=lambda it: not any(word in cells for word in re.findall(r"[a-z]{4,}", it.lower())))
    return replace(table, questions=[Question([Piece(it)], "none", None, None) for it in asked[:FOR_NOTES]])


def offers(tables: list[Table], piwit: str, work: Path) -> list[list[Offer]]:
    def request(table: Table) -> str:
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows([table.columns, *table.rows])
        name = re.sub("[-_]", " ", table.name.rsplit("/")[-1])
        return json.dumps([name, text.getvalue(), [text_of(it) for it in table.questions], TODAY])

    command = [piwit, "docs", "offers", "--docs", str(work), "--state-dir", str(work / "state")]
    lines = "\n".join(request(it) for it in tables)
    replies = subprocess.run(command, input=lines, stdout=subprocess.PIPE, text=True, check=True).stdout
    return [json.loads(line) for line in replies.splitlines()]


def lines_of(pattern: str) -> list[str]:
    files = sorted(HERE.glob(pattern))
    return [line for it in files for line in it.read_text(encoding="utf-8").splitlines() if line.strip()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("piwit", help="the program")
    parser.add_argument("work", type=Path, help="has the models in state/, and gets examples.jsonl")
    arguments, chance = parser.parse_args(), random.Random(0)

    said = lines_of("talk/*.txt")
    examples = [talk(line, at % HELD_OUT_EVERY == 0) for at, line in enumerate(said)]
    examples += [it for it in examples if not it["is_held_out"]] * (TALK_ROUNDS - 1)
    commands = [re.sub(r"[\[{]\w+: ?|[]}]", "", it) for it in lines_of("../tagger/sentences/*.txt") if "[" in it]
    examples += [talk(f"command: {it}", False) for it in chance.sample(commands, COMMANDS)]

    tables = [it for file in sorted(HERE.glob("tables/*.txt")) for it in read(file)]
    plain = [re.sub(r"[<>]", "", it[5:]) for it in said if it.startswith("ask: ") and "||" not in it]
    others = [question for it in tables for question in it.questions]
    timeless = [text_of(it) for it in others if it.operation in ("list", "count", "total", "highest")]
    for text in chance.sample(questions_for_notes("*"), NO_REMARKS) + chance.sample(timeless, NO_REMARKS):
        examples.append(
            example(["say", *WORD.findall(text.lower())], {"purpose": {0: "ask"}}, False) | {"origin": "shelves"}
        )
    lessons = [it for at, own in enumerate(tables) if at % HELD_OUT_EVERY for it in varied(own, others, plain, chance)]
    lessons += [beside_notes(it, chance) for it in tables if it.origin.startswith("tables/sites")]
    counts: Counter[str] = Counter()
    for group, is_held_out in ((lessons, False), (tables[::HELD_OUT_EVERY], True)):
        for table, all_offers in zip(group, offers(group, arguments.piwit, arguments.work), strict=True):
            for question, offer in zip(table.questions, all_offers, strict=True):
                made = labelled(question, table, offer, is_held_out)
                examples += [made | {"origin": table.origin}] if made else []
                counts["offered" if made else "not offered"] += 1
    print(dict(counts))
    with (arguments.work / "examples.jsonl").open("w", encoding="utf-8") as out:
        out.writelines(json.dumps(it) + "\n" for it in examples)


if __name__ == "__main__":
    main()
