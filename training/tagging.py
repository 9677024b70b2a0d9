"""The objective of tagging: each of several heads gives each word of a sentence one of its labels.

An example is a JSON line with `words`, `is_held_out`, and under `labels`, by head, a label or null for each word.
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

# The same limit is in src/engine/embed.rs.
MAX_TOKENS = 256
# A word's state has length 1, as piwit's embedder gives it. This brings its values to about 1 again.
GAIN = 20.0
UNLABELLED = -100
# The labels' writers don't agree on every word, and a model that is never quite sure is better calibrated.
SMOOTHING = 0.01


@dataclass
class Sentence:
    words: list[str]
    labels: dict[str, list[str | None]]
    is_held_out: bool


class Tagging:
    examples_a_step = 64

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

    def read(self, sentences: list[Sentence]) -> dict[str, tuple[Tensor, Tensor]]:
        """By head, the logits and the label's number for each word. A word's state is its tokens' direction."""
        tokenizer, texts, owners = self.model.tokenizer, [], []
        for sentence in sentences:
            tokens = [(at, it) for at, word in enumerate(sentence.words) for it in self.pieces(word)][: MAX_TOKENS - 2]
            texts.append([tokenizer.cls_token_id, *(it for _, it in tokens), tokenizer.sep_token_id])
            owners.append(torch.tensor([at for at, _ in tokens]))
        rows, order = [], []
        for batch, states in self.model.passes(texts):
            for own, at in zip(states, batch, strict=True):
                shares = nn.functional.one_hot(owners[at], len(sentences[at].words)).T.float()
                rows.append(shares @ own[1 : len(texts[at]) - 1])
                order.append(sentences[at])
        words = nn.functional.normalize(torch.cat(rows)) * GAIN

        def numbers(head: str) -> Tensor:
            labels = (label for it in order for label in it.labels[head])
            return torch.tensor([self.names[head].index(it) if it else UNLABELLED for it in labels])

        return {head: (self.model.heads[head](words), numbers(head)) for head in self.names}

    def loss(self, numbers: list[int], _chance: random.Random) -> Tensor:
        read = self.read([self.lessons[at] for at in numbers]).values()
        return torch.stack([nn.functional.cross_entropy(*it, label_smoothing=SMOOTHING) for it in read]).sum()

    @torch.inference_mode()
    def finish(self) -> tuple[dict[str, Tensor], dict[str, dict[str, list[str]]]]:
        for head, (logits, wanted) in self.read(self.held_out).items():
            pairs = [it for it in zip(wanted.tolist(), logits.argmax(1).tolist(), strict=True) if it[0] != UNLABELLED]
            misses = Counter(f"{self.names[head][a]} as {self.names[head][b]}" for a, b in pairs if a != b)
            print(f"{head}: {1 - misses.total() / len(pairs):.3f} of {len(pairs)} words; {misses.most_common(5)}")
        weights = {f"{head}.weight": it.weight * GAIN for head, it in self.model.heads.items()}
        return weights, {"labels": self.names}
