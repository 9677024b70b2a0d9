"""Turns the tagger's sentences into examples for train.py, each in many variations."""

import argparse
import json
import random
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from markup import TAGS, Piece, Sentence, Stretch, built_in, parse, written

# Of each sentence that is written, and of each built-in example. Those are plainer, and teach less.
VARIATIONS, BUILT_IN_VARIATIONS = 24, 12
HELD_OUT_EVERY = 25

# How often each change is made.
OTHER_NAME = 0.45
OTHER_TEXT = 0.5
OTHER_ASIDES = 0.35
TWO_REQUESTS = 0.07
AFTER_TALK = 0.03
FORBIDDEN = 0.04
UNPUNCTUATED = 0.35
# piwit puts "= light" after the words that it takes for a device of the home. It misses some, and finds some in vain.
HINTED, FALSELY_HINTED = 0.8, 0.01

# These stand for a name, so no other name can take their place.
PRONOUNS = re.compile(r"(?i)it|them|that|those|this|they|'?em|her|him|here|there|(my|this|our) room|.*\bones?")
IMPERATIVE = re.compile(r"(?i)(turn|switch|put|open|close|shut|lock|unlock|set|start|stop|dim|play|pause|add|make) ")
FORBIDDING = ["don't", "do not", "dont", "please don't", "never", "no need to", "you mustn't", "better not"]
JOINTS = ["and", "and", "and", ", and", ",", "then", "and then", ". also", ""]


def requests(sentence: Sentence) -> list[Stretch]:
    return [it for it in sentence if it.intent]


class Variations:
    def __init__(self, sentences: list[Sentence]) -> None:
        self.chance = random.Random(0)
        self.single = [it for it in sentences if len(requests(it)) == 1 and requests(it)[0].intent != "Foreign"]
        self.talk = [it for it in sentences if not requests(it)]
        self.alike: dict[str, list[str]] = defaultdict(list)
        for stretch in (it for sentence in sentences for it in sentence):
            for piece in stretch.pieces:
                if key := self.key(piece, stretch):
                    self.alike[key].append(piece.text)
        self.kinds = sorted({it.mark or "" for one in self.single for it in requests(one)[0].pieces if it.is_device()})

    @staticmethod
    def key(piece: Piece, stretch: Stretch) -> str | None:
        """The same for pieces that may take each other's place."""
        if piece.mark == "text":
            return re.sub(r".*(List|Timer).*", r"\1", stretch.intent or "")
        is_name = (piece.is_device() or piece.mark == "room") and not PRONOUNS.fullmatch(piece.text)
        return piece.mark if is_name or piece.mark in ("part", "time", "if") else None

    def happens(self, share: float) -> bool:
        return self.chance.random() < share

    def with_other_words(self, stretch: Stretch) -> Stretch:
        def other(piece: Piece) -> Piece:
            key = self.key(piece, stretch)
            is_changed = key in self.alike and self.happens(OTHER_TEXT if piece.mark == "text" else OTHER_NAME)
            return replace(piece, text=self.chance.choice(self.alike[key])) if key and is_changed else piece

        return Stretch(stretch.intent, [other(it) for it in stretch.pieces])

    def with_other_asides(self, core: Sentence) -> Sentence:
        first, last = (self.chance.choice(self.single) for _ in range(2))
        return [it for it in first[:1] if not it.intent] + core + [it for it in last[1:][-1:] if not it.intent]

    def of(self, sentence: Sentence) -> Sentence:
        asked = requests(sentence)
        is_plain = len(asked) == 1 and asked[0].intent not in ("Foreign", "FollowUp", "Dictated")
        if is_plain and IMPERATIVE.match(asked[0].pieces[0].text) and self.happens(FORBIDDEN):
            talk = [it if it.is_device() or it.mark == "room" else Piece(it.text) for it in asked[0].pieces]
            sentence = self.with_other_asides([Stretch(None, [Piece(self.chance.choice(FORBIDDING)), *talk])])
        elif is_plain and self.happens(TWO_REQUESTS):
            sentence = asked + parse(self.chance.choice(JOINTS)) + requests(self.chance.choice(self.single))
        elif is_plain and self.happens(AFTER_TALK):
            sentence = self.chance.choice(self.talk) + parse(".") + asked
        elif (is_plain or not asked) and self.happens(OTHER_ASIDES):
            sentence = self.with_other_asides(asked or sentence)
        return [self.with_other_words(it) for it in sentence]

    def hint(self, piece: Piece, word: str, is_last: bool, names_a_device: bool) -> str | None:
        """What piwit would take a word for. It looks for a pronoun's device only where none is named."""
        if piece.is_device() or piece.mark == "room":
            is_found = not (piece.is_device() and names_a_device and PRONOUNS.fullmatch(piece.text))
            return piece.mark if is_last and is_found and self.happens(HINTED) else None
        # An item on a list, or a part, often has the name of a device.
        kinds = (kind for kind in self.kinds if word.removesuffix("s") == kind)
        if piece.mark in ("text", "part") and (kind := next(kinds, None)):
            return kind
        share = FALSELY_HINTED * (5 if piece.mark in ("text", "part") else 1)
        return self.chance.choice([*self.kinds, "room"]) if len(word) > 3 and self.happens(share) else None

    def example(self, sentence: Sentence, is_held_out: bool) -> dict[str, object]:
        is_punctuated = not self.happens(UNPUNCTUATED)
        names_a_device = any(it.is_device() and not PRONOUNS.fullmatch(it.text) for one in sentence for it in one.pieces)
        rows: list[tuple[str, str | None, str | None, str | None]] = []
        for stretch in sentence:
            has_opened = False
            for piece in stretch.pieces:
                tag = "aside" if not stretch.intent else TAGS.get(piece.mark, "name") if piece.mark else "request"
                words = re.findall(r"\d+(?:[.:,]\d+)*|[^\W_]+(?:['’]\w+)?|[^\w\s]", piece.text.lower())
                words = [it for it in words if is_punctuated or it not in ",.!?;:"]
                for at, word in enumerate(words):
                    opens = "nothing" if tag == "aside" else "request" if not has_opened else "nothing"
                    opens = "text" if has_opened and tag == "text" and at == 0 else opens
                    has_opened |= tag != "aside"
                    rows.append((word, tag, opens, stretch.intent if tag != "aside" else None))
                    if hint := self.hint(piece, word, at + 1 == len(words), names_a_device):
                        rows.append((f"= {hint}", None, None, None))
        labels = {head: [row[at] for row in rows] for at, head in enumerate(["tag", "opens", "intent"], 1)}
        return {"words": [row[0] for row in rows], "labels": labels, "is_held_out": is_held_out}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("piwit", help="the program, which this task has no need of")
    parser.add_argument("work", type=Path, help="gets examples.jsonl")
    work = parser.parse_args().work
    sentences = list(written(Path(__file__).parent / "sentences"))
    lessons = [it for at, it in enumerate(sentences) if at % HELD_OUT_EVERY]
    vary = Variations(lessons)
    varied = [vary.of(it) for it in lessons * VARIATIONS + list(built_in()) * BUILT_IN_VARIATIONS]
    examples = [vary.example(it, False) for it in varied] + [vary.example(it, True) for it in sentences[::HELD_OUT_EVERY]]
    work.mkdir(parents=True, exist_ok=True)
    with (work / "examples.jsonl").open("w", encoding="utf-8") as out:
        out.writelines(json.dumps(it) + "\n" for it in examples if it["words"])


if __name__ == "__main__":
    main()
