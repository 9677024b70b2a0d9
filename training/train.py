"""Trains a low-rank difference to one of piwit's small models, on one task's examples.

The model learns to choose the right option or none, to pick that option's parts, and to set its flag.
A run that is cut short goes on from its last checkpoint when the same command is given again.
"""

import argparse
import hashlib
import json
import random
import time
import tomllib
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor, nn

import calibration
from encoder import Encoded, Encoder, Reading
from examples import Example, load

PINS = Path(__file__).parent.parent / "vendor/models.toml"
# src/models/difference.rs reads this format.
FORMAT_VERSION = 1

EXAMPLES_A_STEP = 8
# Beside one right option. More would tell more, but each costs as much time as that one.
WRONG_OPTIONS = 5
# The pretrained logits are too far apart for a softmax to learn from.
TEMPERATURE = 1.5
# Each example also teaches that none would fit if its right option were missing. This is that lesson's weight.
NEAR_MISS_WEIGHT = 0.25
PICK_WEIGHT = 0.5
FLAG_WEIGHT = 0.25
WARM_UP_SHARE = 0.05
# The pooler is trained whole, and so takes smaller steps than a low rank does.
POOLER_RATE_SHARE = 0.1
CHECKPOINT_SECONDS = 120

# The latest fit of each option that has been read, by the numbers of its example and of itself.
Seen = dict[int, dict[int, float]]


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


def train(model: Encoder, examples: list[Example], epochs: int, rate: float, checkpoint: Path) -> None:
    chance = random.Random(0)
    order = [at for _ in range(epochs) for at in chance.sample(range(len(examples)), len(examples))]
    steps = [order[at : at + EXAMPLES_A_STEP] for at in range(0, len(order), EXAMPLES_A_STEP)]
    trained = model.difference()
    shares = [POOLER_RATE_SHARE if name.startswith("pooler") else 1.0 for name in trained]
    optimiser = torch.optim.AdamW([{"params": [it]} for it in trained.values()], fused=True)
    start, saved, losses = 0, time.monotonic(), []
    seen: Seen = {}
    if checkpoint.exists():
        start, seen, weights, state = torch.load(checkpoint)
        model.load_state_dict(weights)
        optimiser.load_state_dict(state)
    for step in range(start, len(steps)):
        warmth = min((step + 1) / (WARM_UP_SHARE * len(steps)), 1 - step / len(steps))
        for group, share in zip(optimiser.param_groups, shares, strict=True):
            group["lr"] = rate * warmth * share
        chance.seed(step)
        drawn = [(at, draw(examples[at], seen.setdefault(at, {}), chance)) for at in steps[step]]
        pairs = [(examples[at].query, examples[at].options[it]) for at, own in drawn for it in own]
        readings = iter(model([model.encode(*pair) for pair in pairs]))
        loss = torch.tensor(0.0)
        for at, own in drawn:
            read = [next(readings) for _ in own]
            seen[at].update(zip(own, (it.fit.item() for it in read), strict=True))
            loss = loss + loss_of(examples[at], own, read) / len(drawn)
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(trained.values(), 1.0)
        optimiser.step()
        losses.append(loss.item())
        if time.monotonic() - saved > CHECKPOINT_SECONDS or step + 1 == len(steps):
            draft = checkpoint.with_suffix(".part")
            torch.save((step + 1, seen, model.state_dict(), optimiser.state_dict()), draft)
            draft.replace(checkpoint)
            print(f"step {step + 1} of {len(steps)}: loss {sum(losses) / len(losses):.3f}", flush=True)
            saved, losses = time.monotonic(), []


@torch.inference_mode()
def fits_of(model: Encoder, examples: list[Example]) -> list[list[float]]:
    options: list[Encoded] = [model.encode(it.query, option) for it in examples for option in it.options]
    fits = iter(reading.fit.item() for reading in model(options))
    return [[next(fits) for _ in it.options] for it in examples]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", type=Path, help="a JSON line each; see examples.py")
    parser.add_argument("output", type=Path, help="the .safetensors file to write")
    parser.add_argument("--base", default="ms-marco-minilm-l6-v2", help="a name in vendor/models.toml")
    parser.add_argument("--rank", type=int, default=32)
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--rate", type=float, default=1e-3)
    parser.add_argument("--only", type=int, help="train on so many examples, to measure the curve")
    parser.add_argument("--without", nargs="*", default=[], help="features to leave out, to measure what they give")
    arguments = parser.parse_args()

    torch.manual_seed(0)
    pin = tomllib.loads(PINS.read_text(encoding="utf-8"))[arguments.base]
    model = Encoder(pin["repo"], pin["revision"], arguments.rank)
    examples = [it for it in load(arguments.examples) if it.options]
    held_out, lessons = ([it for it in examples if it.is_held_out == wanted] for wanted in (True, False))
    lessons = random.Random(0).sample(lessons, arguments.only or len(lessons))

    # Other examples or settings make another run, which starts afresh.
    settings = [arguments.base, arguments.rank, arguments.epochs, arguments.rate, arguments.only]
    run = hashlib.sha256(arguments.examples.read_bytes() + repr(settings).encode()).hexdigest()[:16]
    checkpoint, cached = (arguments.examples.with_name(run + ending) for ending in (".checkpoint", ".json"))
    print(f"run {run}: {len(lessons)} examples, and {len(held_out)} held out", flush=True)
    train(model, lessons, arguments.epochs, arguments.rate, checkpoint)
    if not cached.exists():
        cached.write_text(json.dumps(fits_of(model, held_out)))
    fitted = calibration.calibrate(held_out, json.loads(cached.read_text()), arguments.without)
    print(calibration.figures(held_out, fitted))

    tensors = model.difference() | {"merit": fitted.merit, "trust": fitted.trust}
    about = {"version": FORMAT_VERSION, "base": arguments.base, "features": fitted.names}
    halves = {name: it.detach().half().contiguous() for name, it in tensors.items()}
    save_file(halves, arguments.output, metadata={"piwit": json.dumps(about)})


if __name__ == "__main__":
    main()
