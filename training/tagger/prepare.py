"""Turns the tagger's sentences into examples for train.py, each in many variations."""

import argparse
import json
import random
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from markup import TAGS, Piece, Sentence, Stretch, built_in, kinds, parse, pieces, written

# Of each sentence that is written, and of each built-in example. Those are plainer, and teach less.
VARIATIONS, BUILT_IN_VARIATIONS = 24, 16
HELD_OUT_EVERY = 25

# How often each change is made.
OTHER_NAME = 0.45
OTHER_TEXT = 0.5
OTHER_ASIDES = 0.5
TWO_REQUESTS = 0.08
REPEATED = 0.01
AFTER_TALK = 0.03
FORBIDDEN = 0.04
FRAMED = 0.08
FOR_A_PERSON = 0.02
CORRECTED = 0.06
UNPUNCTUATED = 0.25
# piwit puts "= light" after the words that it takes for a device of the home. It misses some, and finds some in vain:
# often in a word for a kind of device or a room, and now and then in any word that some name has.
HINTED, WRONGLY_HINTED, KIND_HINTED, WORD_HINTED = 0.8, 0.04, 0.6, 0.06

# These stand for a name, so no other name can take their place.
PRONOUNS = re.compile(r"(?i)it|them|that|those|this|they|'?em|her|him|here|there|(my|this|our) room|.*\bones?")
IMPERATIVE = re.compile(r"(?i)(turn|switch|put|open|close|shut|lock|unlock|set|start|stop|dim|play|pause|add|make) ")
# Beside another request, a complaint is an aside.
COMPLAINT = re.compile(r"(?i)(it'?s|it is|i'?m|i am|i can|can'?t|we'?re|that'?s|too) ")
COMPLAINED_OF = ("TooDark", "Warmer", "Cooler", "Brighter", "Dimmer", "VolumeUp", "VolumeDown")
FORBIDDING = ["don't", "do not", "dont", "please don't", "never", "no need to", "you mustn't", "better not"]
FRAMES = ["can you", "could you", "help me", "help me to", "i need you to", "try to", "go and", "be sure to", "just"]
JOINTS = ["and", "and", "and", ", and", ",", "then", "and then", ". also", ""]


def requests(sentence: Sentence) -> list[Stretch]:
    return [it for it in sentence if it.intent]


def as_aside(request: Stretch) -> Stretch:
    return Stretch(None, [it if it.is_device() or it.mark == "room" else Piece(it.text) for it in request.pieces])


def is_complaint(request: Stretch) -> bool:
    return request.intent in COMPLAINED_OF and bool(COMPLAINT.match(request.pieces[0].text.strip() + " "))


class Variations:
    def __init__(self, sentences: list[Sentence], asides: list[Sentence]) -> None:
        self.chance, self.asides, self.kind_words = random.Random(0), asides, kinds()
        self.single = [it for it in sentences if len(requests(it)) == 1 and requests(it)[0].intent != "Foreign"]
        self.talk = [it for it in sentences if not requests(it)]
        self.alike: dict[str, list[str]] = defaultdict(list)
        for stretch in (it for sentence in sentences for it in sentence):
            for piece in stretch.pieces:
                if key := self.key(piece, stretch):
                    self.alike[key].append(piece.text)
        self.kinds = sorted({it.mark or "" for one in self.single for it in requests(one)[0].pieces if it.is_device()})
        self.people = [it for it in self.alike["someone"] if it.istitle()]
        self.name_words = {
            word for kind in self.kinds for name in self.alike[kind] for word in name.lower().split() if len(word) > 3
        }
        self.kind_words |= {room.lower(): "room" for room in [*self.alike["room"], "here"]}

    @staticmethod
    def key(piece: Piece, stretch: Stretch) -> str | None:
        """The same for pieces that may take each other's place."""
        if piece.mark == "text":
            return re.sub(r".*(List|Timer).*", r"\1", stretch.intent or "")
        is_name = (piece.is_device() or piece.mark == "room") and not PRONOUNS.fullmatch(piece.text)
        return piece.mark if is_name or piece.mark in ("part", "time", "if", "fix") else None

    def happens(self, share: float) -> bool:
        return self.chance.random() < share

    def with_other_words(self, stretch: Stretch) -> Stretch:
        def other(piece: Piece) -> Piece:
            key = self.key(piece, stretch)
            is_changed = key in self.alike and self.happens(OTHER_TEXT if piece.mark == "text" else OTHER_NAME)
            return replace(piece, text=self.chance.choice(self.alike[key])) if key and is_changed else piece

        return Stretch(stretch.intent, [other(it) for it in stretch.pieces])

    def with_other_asides(self, core: Sentence) -> Sentence:
        """Each side gets none, one that another request has there, or a loose one."""
        first, last = (self.chance.choice(self.single) for _ in range(2))
        pause = parse(self.chance.choice([",", ",", ""]))
        loose = [self.chance.choice(self.asides) for _ in range(2)]
        before = self.chance.choice([[], [], [it for it in first[:1] if not it.intent], loose[0] + pause])
        after = self.chance.choice([[], [it for it in last[1:][-1:] if not it.intent], pause + loose[1]])
        return before + core + after

    def corrected(self, request: Stretch) -> Stretch:
        """With another last word after a "no" or the like."""
        last = request.pieces[-1]
        other = re.sub(r"\d+", str(self.chance.randrange(1, 100)), last.text)
        other = self.chance.choice(self.alike["room"]) if last.mark == "room" else other
        fix = Piece(self.chance.choice(["no", self.chance.choice(self.alike["fix"])]), "fix")
        pause = pieces(self.chance.choice([",", ""]))
        return Stretch(request.intent, [*request.pieces, *pause, fix, replace(last, text=other)])

    def of(self, sentence: Sentence) -> Sentence:
        asked = requests(sentence)
        is_plain = len(asked) == 1 and asked[0].intent not in ("Foreign", "Dictated") and not is_complaint(asked[0])
        is_whole = is_plain and asked[0].intent != "FollowUp"
        is_order = is_whole and bool(IMPERATIVE.match(asked[0].pieces[0].text))
        if is_order and self.happens(FORBIDDEN):
            sentence = self.with_other_asides([*parse(self.chance.choice(FORBIDDING)), as_aside(asked[0])])
        elif is_order and self.happens(FRAMED):
            sentence = self.with_other_asides([*parse(self.chance.choice(FRAMES)), asked[0]])
        elif is_order and self.happens(FOR_A_PERSON):
            sentence = [*parse(self.chance.choice(self.people) + ","), as_aside(asked[0])]
        elif is_whole and asked[0].pieces[-1].mark in ("value", "room") and self.happens(CORRECTED):
            sentence = [self.corrected(asked[0])]
        elif is_whole and self.happens(TWO_REQUESTS):
            other = requests(self.chance.choice(self.single))[0]
            pair = [asked[0], as_aside(other) if is_complaint(other) else other]
            self.chance.shuffle(pair)
            sentence = [pair[0], *parse(self.chance.choice(JOINTS)), pair[1]]
        elif is_whole and self.happens(AFTER_TALK):
            sentence = self.chance.choice(self.talk) + parse(".") + asked
        elif is_whole and self.happens(REPEATED):
            return [self.with_other_words(asked[0])] * self.chance.choice([2, 3])
        elif (is_plain or not asked) and self.happens(OTHER_ASIDES):
            sentence = self.with_other_asides(asked or sentence)
        return [self.with_other_words(it) for it in sentence]

    def hint(self, piece: Piece, word: str, is_last: bool, names_a_device: bool) -> str | None:
        """What piwit would take a word for. It looks for a pronoun's device only where none is named."""
        if piece.mark == "room" and is_last:
            return "room" if self.happens(HINTED) else None
        if piece.is_device() and is_last:
            is_found = not (names_a_device and PRONOUNS.fullmatch(piece.text)) and self.happens(HINTED)
            return (
                (self.chance.choice(self.kinds) if self.happens(WRONGLY_HINTED) else piece.mark) if is_found else None
            )
        kind = self.kind_words.get(word.removesuffix("s"), self.kind_words.get(word))
        if kind and not piece.is_device() and piece.mark != "room" and word not in ("switch", "lock"):
            return kind if self.happens(KIND_HINTED) else None
        return self.chance.choice(self.kinds) if word in self.name_words and self.happens(WORD_HINTED) else None

    def example(self, sentence: Sentence, is_held_out: bool) -> dict[str, object]:
        is_punctuated = not self.happens(UNPUNCTUATED)
        names_a_device = any(
            it.is_device() and not PRONOUNS.fullmatch(it.text) for one in sentence for it in one.pieces
        )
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
    here = Path(__file__).parent
    sentences = list(written(here.glob("sentences/*.txt")))
    lessons = [it for at, it in enumerate(sentences) if at % HELD_OUT_EVERY]
    vary = Variations(lessons, list(written([here / "asides.txt"])))
    varied = [vary.of(it) for it in lessons * VARIATIONS + list(built_in()) * BUILT_IN_VARIATIONS]
    examples = [vary.example(it, False) for it in varied] + [
        vary.example(it, True) for it in sentences[::HELD_OUT_EVERY]
    ]
    work.mkdir(parents=True, exist_ok=True)
    with (work / "examples.jsonl").open("w", encoding="utf-8") as out:
        out.writelines(json.dumps(it) + "\n" for it in examples if it["words"])


if __name__ == "__main__":
    main()
