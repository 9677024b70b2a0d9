"""The objective of choosing: the right option for a query or none, that option's parts, and its flag."""

import random
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import torch
from torch import Tensor, nn

import calibration
from choosing_examples import Example, Option, load
from encoder import Encoder

# The same limits are in src/engine/reader.rs.
MAX_TOKENS = 176
MAX_QUERY_TOKENS = 40
MAX_SUBJECT_TOKENS = 24

# Beside one right option. More would tell more, but each costs as much time as that one.
WRONG_OPTIONS = 5
# The pretrained logits are too far apart for a softmax to learn from.
TEMPERATURE = 1.5
# Each example also teaches that none would fit if its right option were missing. This is that lesson's weight.
NEAR_MISS_WEIGHT = 0.25
PICK_WEIGHT = 0.5
FLAG_WEIGHT = 0.25


@dataclass
class Encoded:
    ids: list[int]
    second: int
    """Where the option starts."""
    bounds: list[int]
    """Where each part starts, and where the last one ends."""


@dataclass
class Reading:
    """Logits for one option."""

    fit: Tensor
    flag: Tensor
    picks: Tensor


def draw(example: Example, seen: dict[int, float], chance: random.Random) -> list[int]:
    """One right option, if there is one, and then the wrong ones that are likeliest to mislead."""
    right = [at for at, it in enumerate(example.options) if it.is_right]
    wrong = [at for at, it in enumerate(example.options) if not it.is_right]
    hardest = sorted((at for at in wrong if at in seen), key=lambda at: -seen[at])[: WRONG_OPTIONS // 2]
    # An option's chance of being drawn goes down with its place.
    unseen = sorted((at for at in wrong if at not in seen), key=lambda at: chance.expovariate(1) * (at + 1))
    return [*chance.sample(right, min(1, len(right))), *(hardest + unseen)[:WRONG_OPTIONS]]


def loss_of(example: Example, drawn: list[int], readings: list[Reading]) -> Tensor:
    # "None" is an option too, with a logit of 0.
    logits = torch.stack([*(it.fit / TEMPERATURE for it in readings), torch.tensor(0.0)])
    first = example.options[drawn[0]]
    if not first.is_right:
        return logits.logsumexp(0)
    loss = logits.logsumexp(0) - logits[0] + NEAR_MISS_WEIGHT * logits[1:].logsumexp(0)
    cross_entropy = nn.functional.binary_cross_entropy_with_logits
    if first.picks is not None and len(first.picks) > 1:
        loss = loss + PICK_WEIGHT * cross_entropy(readings[0].picks, torch.tensor(first.picks).float())
    if first.flag is not None:
        loss = loss + FLAG_WEIGHT * cross_entropy(readings[0].flag, torch.tensor(float(first.flag)))
    return loss


class Choosing:
    def __init__(self, model: Encoder, path: Path, without: list[str]) -> None:
        self.model, self.without = model, without
        model.heads.update(model.pretrained_heads | {name: nn.Linear(model.width, 1) for name in ("flag", "pick")})
        model.heads.requires_grad_(True)
        examples = [it for it in load(path) if it.options]
        self.held_out, self.lessons = ([it for it in examples if it.is_held_out == wanted] for wanted in (True, False))
        # The latest fit of each option that has been read, by the numbers of its example and of itself.
        self.memory: dict[int, dict[int, float]] = {}

    def __len__(self) -> int:
        return len(self.lessons)

    def take_over(self, earlier: dict[str, Tensor]) -> dict[str, Tensor]:
        """`finish` leaves the weights as they are."""
        return earlier

    def loss(self, numbers: list[int], chance: random.Random) -> Tensor:
        drawn = [(at, draw(self.lessons[at], self.memory.setdefault(at, {}), chance)) for at in numbers]
        pairs = [(self.lessons[at].query, self.lessons[at].options[it]) for at, own in drawn for it in own]
        readings = iter(self.read([self.encode(*pair) for pair in pairs]))
        loss = torch.tensor(0.0)
        for at, own in drawn:
            read = [next(readings) for _ in own]
            self.memory[at].update(zip(own, (it.fit.item() for it in read), strict=True))
            loss = loss + loss_of(self.lessons[at], own, read) / len(drawn)
        return loss

    def finish(self) -> tuple[dict[str, Tensor], dict[str, list[str]]]:
        with torch.inference_mode():
            options = [self.encode(it.query, option) for it in self.held_out for option in it.options]
            all_fits = iter([reading.fit.item() for reading in self.read(options)])
        fits = [[next(all_fits) for _ in it.options] for it in self.held_out]
        fitted = calibration.calibrate(self.held_out, fits, self.without)
        print(calibration.figures(self.held_out, fitted))
        return {"merit": fitted.merit, "trust": fitted.trust}, {"features": fitted.names}

    def encode(self, query: str, option: Option) -> Encoded:
        tokenizer, texts = self.model.tokenizer, [query, f"{option.subject}:", *option.parts]
        asked, subject, *parts = tokenizer(texts, add_special_tokens=False, verbose=False)["input_ids"]
        ids = [tokenizer.cls_token_id, *asked[:MAX_QUERY_TOKENS], tokenizer.sep_token_id]
        second = len(ids)
        ids += subject[-MAX_SUBJECT_TOKENS:]
        bounds = [len(ids)]
        for part in parts:
            ids += part[: MAX_TOKENS - 1 - len(ids)]
            bounds.append(len(ids))
        return Encoded([*ids, tokenizer.sep_token_id], second, bounds)

    def read(self, options: list[Encoded]) -> list[Reading]:
        heads, readings = self.model.heads, {}
        for batch, states in self.model.passes([it.ids for it in options], [it.second for it in options]):
            fits, flags = heads["fit"](heads["pooler"](states[:, 0]).tanh())[:, 0], heads["flag"](states[:, 0])[:, 0]
            # A part's logit is the mean of its tokens'.
            sums = nn.functional.pad(heads["pick"](states)[..., 0].cumsum(1), (1, 0))
            for row, at in enumerate(batch):
                bounds = options[at].bounds
                lengths = torch.tensor([max(1, end - start) for start, end in pairwise(bounds)])
                readings[at] = Reading(fits[row], flags[row], sums[row, bounds].diff() / lengths)
        return [readings[at] for at in range(len(options))]
