"""Two small linear models on top of the encoder, fitted on examples that it has not been trained on.

`merit` ranks the options by the encoder's fit and the program's features. `trust` gives the chance
that the best one is right, by the same and by its share of the softmax over all merits.
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from choosing_examples import Example

# On squared weights, for the whole set. It only keeps a rare feature from running away.
PENALTY = 0.1
# The share's log-odds are cut off here, since a lone option has no rival to be measured against.
MAX_LOG_ODDS = 5.0


@dataclass
class Calibration:
    names: list[str]
    """Of the features. The weights are for the fit and then for these; `trust` goes on with the log-odds and 1."""
    merit: Tensor
    trust: Tensor
    confidences: Tensor
    are_right: Tensor


def minimise(size: int, loss: Callable[[Tensor], Tensor]) -> Tensor:
    weights = torch.zeros(size, requires_grad=True)
    optimiser = torch.optim.LBFGS([weights], max_iter=300, line_search_fn="strong_wolfe")

    def step() -> Tensor:
        optimiser.zero_grad()
        total = loss(weights) + PENALTY * weights.square().sum()
        total.backward()
        return total

    optimiser.step(step)
    return weights.detach()


def calibrate(examples: list[Example], fits: list[list[float]], without: list[str]) -> Calibration:
    """Every example must have an option. The features named in `without` are left out."""
    names = [name for name in examples[0].options[0].features if name not in without]

    def padded(rows: list[list[list[float]]] | list[list[bool]]) -> Tensor:
        return nn.utils.rnn.pad_sequence([torch.tensor(row) for row in rows], batch_first=True)

    inputs = padded(
        [
            [[fit, *(it.features[name] for name in names)] for it, fit in zip(one.options, own, strict=True)]
            for one, own in zip(examples, fits, strict=True)
        ]
    )
    present = padded([[True for _ in one.options] for one in examples])
    right = padded([[it.is_right for it in one.options] for one in examples])

    def log_shares(weights: Tensor) -> Tensor:
        return (inputs @ weights).masked_fill(~present, -1e4).log_softmax(1)

    def ranking_loss(weights: Tensor) -> Tensor:
        return -log_shares(weights).masked_fill(~right, -1e4).logsumexp(1)[right.any(1)].sum()

    merit = minimise(inputs.shape[2], ranking_loss)
    log_share, best = log_shares(merit).max(1)
    rows = torch.arange(len(examples))
    log_odds = log_share.exp().logit(eps=1e-6).clamp(max=MAX_LOG_ODDS)
    evidence = torch.column_stack([inputs[rows, best], log_odds, torch.ones(len(examples))])
    are_right = right[rows, best]

    def trust_loss(weights: Tensor) -> Tensor:
        return nn.functional.binary_cross_entropy_with_logits(evidence @ weights, are_right.float(), reduction="sum")

    trust = minimise(evidence.shape[1], trust_loss)
    return Calibration(names, merit, trust, (evidence @ trust).sigmoid(), are_right)


def figures(examples: list[Example], calibration: Calibration) -> str:
    """How often an option is right at all, how often the best is, and what each threshold gives."""
    answerable = torch.tensor([it.has_answer for it in examples])
    reachable = torch.tensor([any(option.is_right for option in it.options) for it in examples])
    right = calibration.are_right

    def share(of: Tensor, among: Tensor) -> str:
        return f"{of[among].float().mean():.3f}"

    loss = nn.functional.binary_cross_entropy(calibration.confidences, right.float())
    lines = [f"among the options {share(reachable, answerable)}, first {share(right, answerable)}, loss {loss:.4f}"]
    for threshold in (0.3, 0.4, 0.5, 0.6, 0.7):
        given = calibration.confidences >= threshold
        lines.append(
            f"at {threshold}: right {share(given & right, answerable)}, wrong {share(given & ~right, answerable)}, "
            f"false_accept {share(given, ~answerable)}"
        )
    return "\n".join(lines)
