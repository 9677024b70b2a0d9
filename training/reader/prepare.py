"""Turns the reader's questions into examples for train.py.

piwit itself reads the documents and finds the blocks for each question, so the model is trained on just
what it will be given. A block is right if it holds one of the question's places.
"""

# The data, beside this file:
#
# - questions/NAME.txt: questions on the document of that name. About a fifth of all questions are near
#   misses, which their document does not answer.
# - shelves/SITE.txt: a site's notes, each after a line `== PATH`, and after `== questions` the questions that
#   any of them may answer.
# - documents/: six manuals, 30 notes and sheets, and 22 articles, all written for this.
# - manuals.tsv: where the real manuals are published, with their checksums.
#
# A line is a question, and then each place that answers it. A place in a PDF starts with its page.
#
#     how heavy is it | 12: Weight 4.5 kg
#     how do i drain it | 7: Switch off and ... refit the plug | 19: Drain it monthly
#     what goes with it | 3: In the box ~ spare seals
#     how loud is it | -
#
# `...` joins the first and the last words of an answer, and `~` those of a stretch that has the answer
# somewhere. A question whose place piwit can't find is left out, and counted as lost. An example's flag says
# that the answer takes a whole list.
#
# The held-out questions are easier than the blind set, since each is asked of its own shelf, but their near
# misses are harder. A right block comes first for 0.78 of them after 16 questions, and for 0.82 after 640 as
# after all, so more of this kind only help the confidence. Lists of synonyms and units would add 0.01 to the
# share of right answers, and tinyroberta-squad2 as a second reader 0.03. Further features add nothing, nor
# does training that model in this one's place, or the embedder's query side.

import argparse
import csv
import hashlib
import json
import re
import shutil
import sqlite3
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote
from urllib.request import urlretrieve

HERE = Path(__file__).parent
# The shelves that calibrate the model and are never trained on: some of each kind.
HELD_OUT = {
    *("kelvinator-fridge", "bow-thruster", "thermal-camera", "heat-press", "electric-toothbrush"),
    *("articles-0", "hall", "orchard", "cabin", "laundry", "theatre", "golf"),
}
ARTICLE_SHELVES = 4
# One in so many questions on an article is also asked of a shelf that lacks the article.
ASKED_ELSEWHERE = 4
# A place of so many passages is a procedure, or a fault with its causes.
WHOLE_PASSAGES = 3
# How far a place's end may be from its start, in passages.
LONGEST_PLACE = 60
# A place in a heading stands for so many passages under it.
UNDER_HEADING = 3


def words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", text.casefold())


@dataclass
class Passage:
    page: int | None
    heading: str
    before: str
    text: str


@dataclass
class Place:
    positions: range
    is_exact: bool
    """False if the answer is only somewhere within."""


class Document:
    def __init__(self, passages: list[Passage]) -> None:
        self.passages = passages
        self.stream = [(word, at) for at, it in enumerate(passages) for word in words(it.text)]
        self.starts: dict[str, list[int]] = {}
        for index, (word, _) in enumerate(self.stream):
            self.starts.setdefault(word, []).append(index)

    def find(self, phrase: str, pages: list[int | None]) -> list[range]:
        """The passages that have a phrase: in a row, or else scattered over a table's row, or in their heading."""
        wanted = words(phrase)
        if not wanted:
            return []
        runs = (self.stream[at : at + len(wanted)] for at in self.starts.get(wanted[0], []))
        found = [range(run[0][1], run[-1][1] + 1) for run in runs if [word for word, _ in run] == wanted]
        if found := [it for it in found if self.passages[it.start].page in pages]:
            return found
        on_page = [(at, it) for at, it in enumerate(self.passages) if it.page in pages]
        under = [at for at, it in on_page if set(wanted) <= set(words(it.heading))]
        has_all = [at for at, it in on_page if set(wanted) <= set(words(f"{it.heading} {it.before} {it.text}"))]
        if under:
            return [range(under[0], min(under[-1] + 1, under[0] + UNDER_HEADING))]
        return [range(at, at + 1) for at in has_all if set(wanted) & set(words(self.passages[at].text))][:2]

    def places(self, written: str) -> list[Place]:
        """See the top of this file for how a place is written."""
        numbered = re.fullmatch(r"(\d+): (.*)", written) if self.passages[0].page else None
        page, phrase = (int(numbered[1]), numbered[2]) if numbered else (None, written)
        first, *rest = re.split(r" (\.\.\.|~) ", phrase, maxsplit=1)
        starts = self.find(first, [page])
        if not rest:
            return [Place(it, True) for it in starts]
        ends = self.find(rest[1], [page, page + 1] if page else [None])
        spans = [range(a.start, b.stop) for a in starts for b in ends if 0 < b.stop - a.start <= LONGEST_PLACE]
        if not spans:
            return [Place(it, False) for it in starts[:1] + ends[:1]]
        return [Place(min(spans, key=len), rest[0] == "...")]


def fetch_manuals(folder: Path, use: str) -> list[Path]:
    """Downloads those that are missing, and checks all."""
    folder.mkdir(parents=True, exist_ok=True)
    with (HERE / "manuals.tsv").open(encoding="utf-8") as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if row["use"] == use]
    for row in rows:
        file = folder / row["name"]
        if not file.exists():
            urlretrieve(f"https://raw.githubusercontent.com/{row['repo']}/{row['commit']}/{quote(row['path'])}", file)
        if hashlib.sha256(file.read_bytes()).hexdigest() != row["sha256"]:
            sys.exit(f"{file} is not the manual that manuals.tsv lists; delete it to have it fetched again")
    return [folder / row["name"] for row in rows]


def shelve(files: list[Path], docs: Path) -> dict[str, str]:
    """Gives each manual a folder of its own, and each site's notes one together. Returns each file's name there."""
    articles = sorted(it for it in files if it.name.startswith("article-"))
    names = {}
    for file in files:
        kind, _, rest = file.name.partition("-")
        if kind == "article":
            name = f"articles-{articles.index(file) % ARTICLE_SHELVES}/{rest}"
        elif kind in ("note", "sheet"):
            name = rest.replace("-", "/", 1)
        else:
            name = f"{file.stem}/{rest if kind == 'invented' else file.name}"
        names[file.stem] = name
        (docs / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(file, docs / name)
    return names


def read_documents(state: Path) -> dict[str, Document]:
    index = sqlite3.connect(next((state / "index").glob("*.sqlite")))
    query = "SELECT page, headings, before, text FROM passages WHERE id >> 20 = ? ORDER BY id"
    return {
        name: Document(
            [Passage(page, over.split("\n")[-1], *rest) for page, over, *rest in index.execute(query, [doc])]
        )
        for doc, name in index.execute("SELECT id, name FROM docs").fetchall()
    }


@dataclass
class Question:
    text: str
    shelf: str
    places: dict[str, list[Place]]
    """By document."""
    origin: str


def read_questions(names: dict[str, str], documents: dict[str, Document], counts: Counter[str]) -> Iterator[Question]:
    for file in sorted((HERE / "questions").glob("*.txt")):
        doc = names[file.stem]
        shelf = doc.split("/")[0]
        for number, line in enumerate(file.read_text(encoding="utf-8").splitlines()):
            text, *written = line.split(" | ")
            places = [place for it in written if it != "-" for place in documents[doc].places(it)]
            is_lost = written != ["-"] and not places
            counts["lost" if is_lost else "with an answer" if places else "without"] += 1
            if not is_lost:
                yield Question(text, shelf, {doc: places}, f"questions/{file.stem}")
            if shelf.startswith("articles-") and number % ASKED_ELSEWHERE == 0:
                # No question passes between the held-out shelf and the others.
                other = "hall" if shelf in HELD_OUT else f"articles-{int(shelf[-1]) % (ARTICLE_SHELVES - 1) + 1}"
                yield Question(text, other, {}, f"questions/{file.stem}")


@dataclass
class Site:
    """A whole shelf in one file, with questions that any of its notes may answer."""

    name: str
    notes: dict[str, str]
    lines: list[str]

    @classmethod
    def read(cls, file: Path) -> "Site":
        notes, questions = file.read_text(encoding="utf-8").split("\n== questions\n")
        each = (it.split("\n", 1) for it in re.split(r"(?m)^== ", notes)[1:])
        lines = [it for it in questions.splitlines() if it.strip()]
        return cls(file.stem, {f"{file.stem}/{name}": text for name, text in each}, lines)

    def shelve(self, docs: Path) -> None:
        for name, text in self.notes.items():
            (docs / name).parent.mkdir(parents=True, exist_ok=True)
            (docs / name).write_text(text, encoding="utf-8")

    def questions(self, documents: dict[str, Document], counts: Counter[str]) -> Iterator[Question]:
        wordings = {name: " ".join(words(text)) for name, text in self.notes.items()}
        for line in self.lines:
            text, *written = line.split(" | ")
            places: dict[str, list[Place]] = {}
            is_lost = False
            for place in (it for it in written if it != "-"):
                opening = " ".join(words(place.split(" ... ")[0]))
                found = {name: documents[name].places(place) for name, it in wordings.items() if opening in it}
                is_lost |= not any(found.values())
                for name, own in found.items():
                    places.setdefault(name, []).extend(own)
            counts["lost" if is_lost else "with an answer" if places else "without"] += 1
            if not is_lost:
                yield Question(text, self.name, places, f"shelves/{self.name}")


def option(block: dict[str, Any], question: Question) -> dict[str, Any]:
    positions = range(block["first"], block["first"] + len(block["parts"]))
    own = question.places.get(block["doc"], [])
    met = [it for it in own if set(it.positions) & set(positions)]
    is_exact = bool(met) and all(it.is_exact for it in met)
    return {key: block[key] for key in ("subject", "parts", "features")} | {
        "is_right": bool(met),
        "picks": [any(at in it.positions for it in met) for at in positions] if is_exact else None,
        "flag": any(len(it.positions) >= WHOLE_PASSAGES for it in met) if is_exact else None,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("piwit", help="the program")
    parser.add_argument("work", type=Path, help="has state/models, and gets manuals/, blind/ and examples.jsonl")
    arguments = parser.parse_args()
    docs, state = arguments.work / "docs", arguments.work / "state"
    files = fetch_manuals(arguments.work / "manuals", "training") + sorted((HERE / "documents").iterdir())
    names = shelve(files, docs)
    sites = [Site.read(it) for it in sorted((HERE / "shelves").glob("*.txt"))]
    for site in sites:
        site.shelve(docs)
    fetch_manuals(arguments.work / "blind", "blind")
    piwit = [arguments.piwit, "--state-dir", str(state), "--threads", "1", "docs", "--docs", str(docs)]
    subprocess.run([*piwit, "list"], check=True, stdout=subprocess.DEVNULL)

    counts: Counter[str] = Counter()
    documents = read_documents(state)
    questions = list(read_questions(names, documents, counts))
    questions += [it for site in sites for it in site.questions(documents, counts)]
    print(dict(counts), flush=True)
    requests = "".join(json.dumps({"text": it.text, "scope": it.shelf}) + "\n" for it in questions)
    replies = subprocess.run([*piwit, "blocks"], input=requests, check=True, stdout=subprocess.PIPE, text=True).stdout
    with (arguments.work / "examples.jsonl").open("w", encoding="utf-8") as out:
        for question, line in zip(questions, replies.split("\n")[:-1], strict=True):
            reply = json.loads(line)
            example = {
                "query": reply["question"],
                "options": [option(block, question) for block in reply["blocks"]],
                "has_answer": any(question.places.values()),
                "is_held_out": question.shelf in HELD_OUT,
                "origin": question.origin,
            }
            print(json.dumps(example), file=out)


if __name__ == "__main__":
    main()
