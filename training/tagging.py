"""The objective of tagging: each of several heads gives each word of a text one of its labels.

An example is a JSON line with `words`, `is_held_out`, and under `labels`, by head, a label or null for each word.
It may have a `query`, which the model reads before the words, and as its `origin` the file that it was written in.
"""

import json
import random
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import torch
from torch import Tensor, nn

from encoder import Encoder

# The same limits are in src/engine/embed.rs.
MAX_TOKENS, MAX_QUERY_TOKENS = 256, 64
# A word's state has length 1, as piwit's embedder gives it. This brings its values to about 1 again.
GAIN = 20.0
UNLABELLED = -100
# The labels' writers don't agree on every word, and a model that is never quite sure is better calibrated.
SMOOTHING = 0.01


@dataclass
class Sentence:
    words: list[str]
    is_held_out: bool
    labels: dict[str, list[str | None]]
    query: str | None = None
    origin: str = ""


class Tagging:
    def __init__(self, model: Encoder, path: Path) -> None:
        self.model = model
        with path.open(encoding="utf-8") as lines:
            examples = [Sentence(**json.loads(line)) for line in lines]
        self.held_out, self.lessons = ([it for it in examples if it.is_held_out == wanted] for wanted in (True, False))
        self.names = {
            head: sorted({label for it in examples for label in it.labels[head] if label})
            for head in examples[0].labels
        }
        model.heads.update({head: nn.Linear(model.width, len(names)) for head, names in self.names.items()})
        self.pieces = cache(lambda word: model.tokenizer.encode(word, add_special_tokens=False))
        self.memory: dict[int, dict[int, float]] = {}

    def __len__(self) -> int:
        return len(self.lessons)

    def take_over(self, earlier: dict[str, Tensor]) -> dict[str, Tensor]:
        """Undoes what `finish` has done to the weights."""
        return earlier | {f"{head}.weight": earlier[f"{head}.weight"] / GAIN for head in self.names}

    def tokens(self, sentence: Sentence) -> list[tuple[int, int]]:
        """Each with the number of its word, or else with one more than the last."""
        start, end = self.model.tokenizer.cls_token_id, self.model.tokenizer.sep_token_id
        neither = len(sentence.words)
        query = [*self.pieces(sentence.query)[:MAX_QUERY_TOKENS], end, end] if sentence.query else []
        words = [(it, at) for at, word in enumerate(sentence.words) for it in self.pieces(word)]
        return [*[(start, neither), *((it, neither) for it in query), *words][: MAX_TOKENS - 1], (end, neither)]

    def read(self, sentences: list[Sentence]) -> dict[str, tuple[Tensor, Tensor]]:
        """By head, the logits and the label's number for each word. A word's state is its tokens' direction."""
        texts = [self.tokens(it) for it in sentences]
        rows, order = [], []
        for batch, states in self.model.passes([[token for token, _ in it] for it in texts]):
            for own, at in zip(states, batch, strict=True):
                owners = torch.tensor([owner for _, owner in texts[at]])
                shares = nn.functional.one_hot(owners).T[:-1].float()
                rows.append(shares @ own[: len(owners)])
                order.append(sentences[at])
        states = torch.cat(rows)
        words, is_cut_off = nn.functional.normalize(states) * GAIN, ~states.any(1)

        def numbers(head: str) -> Tensor:
            labels = (label for it in order for label in it.labels[head])
            found = torch.tensor([self.names[head].index(it) if it else UNLABELLED for it in labels])
            return found.masked_fill(is_cut_off, UNLABELLED)

        return {head: (self.model.heads[head](words), numbers(head)) for head in self.names}

    def loss(self, numbers: list[int], _chance: random.Random) -> Tensor:
        read = self.read([self.lessons[at] for at in numbers]).values()
        losses = [nn.functional.cross_entropy(*it, label_smoothing=SMOOTHING, reduction="sum") for it in read]
        return torch.stack(losses).sum() / len(numbers)

    @torch.inference_mode()
    def finish(self) -> tuple[dict[str, Tensor], dict[str, dict[str, list[str]]]]:
        for head, (logits, wanted) in self.read(self.held_out).items():
            pairs = [it for it in zip(wanted.tolist(), logits.argmax(1).tolist(), strict=True) if it[0] != UNLABELLED]
            misses = Counter(f"{self.names[head][a]} as {self.names[head][b]}" for a, b in pairs if a != b)
            print(f"{head}: {1 - misses.total() / len(pairs):.3f} of {len(pairs)}; {misses.most_common(5)}")
        weights = {f"{head}.weight": it.weight * GAIN for head, it in self.model.heads.items()}
        return weights, {"labels": self.names}
