"""Trains a low-rank difference to one of piwit's small models, on one task's examples.

A run that is cut short goes on from its last checkpoint when the same command is given again.
"""

import argparse
import gzip
import hashlib
import json
import random
import time
import tomllib
from pathlib import Path

import torch
from safetensors.torch import load, save
from torch import Tensor, nn

from choosing import Choosing
from encoder import Encoder
from tagging import Tagging

PINS = Path(__file__).parent.parent / "vendor/models.toml"
# src/models/difference.rs reads this format.
FORMAT_VERSION = 2

WARM_UP_SHARE = 0.05
# The pooler is trained whole, and so takes smaller steps than a low rank does.
POOLER_RATE_SHARE = 0.1
CHECKPOINT_SECONDS = 120
# A low rank's values are rounded to so many steps each way. Finer ones would make the binary larger, and the model no better.
STEPS = 31


def train(objective: Choosing | Tagging, order: list[int], size: int, rate: float, checkpoint: Path) -> None:
    """`order` has the numbers of the examples, as they are to be learnt, `size` in a step."""
    model = objective.model
    steps = [order[at : at + size] for at in range(0, len(order), size)]
    trained = model.difference()
    shares = [POOLER_RATE_SHARE if name.startswith("pooler") else 1.0 for name in trained]
    optimiser = torch.optim.AdamW([{"params": [it]} for it in trained.values()], fused=True)
    start, saved, losses = 0, time.monotonic(), []
    if checkpoint.exists():
        start, objective.memory, weights, state = torch.load(checkpoint)
        model.load_state_dict(weights)
        optimiser.load_state_dict(state)
    for step in range(start, len(steps)):
        warmth = min((step + 1) / (WARM_UP_SHARE * len(steps)), 1 - step / len(steps))
        for group, share in zip(optimiser.param_groups, shares, strict=True):
            group["lr"] = rate * warmth * share
        loss = objective.loss(steps[step], random.Random(step))
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(trained.values(), 1.0)
        optimiser.step()
        losses.append(loss.item())
        if time.monotonic() - saved > CHECKPOINT_SECONDS or step + 1 == len(steps):
            draft = checkpoint.with_suffix(".part")
            torch.save((step + 1, objective.memory, model.state_dict(), optimiser.state_dict()), draft)
            draft.replace(checkpoint)
            print(f"step {step + 1} of {len(steps)}: loss {sum(losses) / len(losses):.3f}", flush=True)
            saved, losses = time.monotonic(), []


def compact(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    """The low ranks take a byte a value, which then compresses well. All else takes two."""
    stored: dict[str, Tensor] = {}
    for name, values in tensors.items():
        if name.endswith((".up", ".down")):
            scale = values.detach().abs().max() / STEPS
            stored |= {name: (values / scale).round().to(torch.int8), f"{name}.scale": scale[None]}
        else:
            stored[name] = values.detach().half().contiguous()
    return stored


def expanded(file: Path) -> dict[str, Tensor]:
    """What `compact` has stored."""
    stored = load(gzip.decompress(file.read_bytes()))
    return {name: it.float() * stored.get(f"{name}.scale", 1.0) for name, it in stored.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, fromfile_prefix_chars="@")
    parser.add_argument("examples", type=Path, help="a JSON line each, as the objective takes them")
    parser.add_argument("output", type=Path, help="the .safetensors.gz file to write")
    parser.add_argument("--objective", choices=["choosing", "tagging"], required=True)
    parser.add_argument("--base", required=True, help="a name in vendor/models.toml")
    parser.add_argument("--rank", type=int, default=32)
    parser.add_argument("--epochs", type=int, default=1)
    parser.add_argument("--step", type=int, required=True, help="examples in each")
    parser.add_argument("--rate", type=float, default=1e-3)
    parser.add_argument("--only", type=int, help="train on so many examples, beside the new ones")
    parser.add_argument("--after", type=Path, help="go on from this difference, which takes minutes")
    parser.add_argument("--keep", type=float, default=0, help="that one's share in the result, so less is forgotten")
    parser.add_argument("--new", nargs="*", default=[], help="the examples whose origin starts so are all trained on")
    parser.add_argument("--without", nargs="*", default=[], help="features to leave out, to measure what they give")
    arguments = parser.parse_args()

    torch.manual_seed(0)
    pin = tomllib.loads(PINS.read_text(encoding="utf-8"))[arguments.base]
    model, examples = Encoder(pin["repo"], pin["revision"], arguments.rank), arguments.examples
    is_tagging = arguments.objective == "tagging"
    objective = Tagging(model, examples) if is_tagging else Choosing(model, examples, arguments.without)
    chance = random.Random(0)
    origins = [objective.lessons[at].origin for at in range(len(objective))]
    new = [at for at, it in enumerate(origins) if it.startswith(tuple(arguments.new))]
    others = sorted(set(range(len(objective))) - set(new))
    lessons = new + chance.sample(others, arguments.only or len(others))
    order = [at for _ in range(arguments.epochs) for at in chance.sample(lessons, len(lessons))]

    # Other examples or settings make another run, which starts afresh.
    settings = [arguments.base, arguments.rank, arguments.epochs, arguments.step, arguments.rate, arguments.only]
    if arguments.after:
        earlier = objective.take_over(expanded(arguments.after))
        for name, values in model.difference().items():
            values.data.copy_(earlier[name])
        settings += [arguments.new, hashlib.sha256(arguments.after.read_bytes()).hexdigest()]
    run = hashlib.sha256(examples.read_bytes() + repr(settings).encode()).hexdigest()[:16]
    print(f"run {run}: {len(lessons)} examples, and {len(objective.held_out)} held out", flush=True)
    train(objective, order, arguments.step, arguments.rate, examples.with_name(f"{run}.checkpoint"))
    if arguments.after:
        for name, values in model.difference().items():
            values.data.lerp_(earlier[name], arguments.keep)

    tensors, about = objective.finish()
    metadata = {"piwit": json.dumps({"version": FORMAT_VERSION, "base": arguments.base, **about})}
    stored = save(compact(model.difference() | tensors), metadata=metadata)
    arguments.output.write_bytes(gzip.compress(stored, mtime=0))


if __name__ == "__main__":
    main()
