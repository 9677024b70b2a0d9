"""A BERT model with a low-rank difference, which reads a query together with one option."""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from examples import Option

# The same limits are in src/engine/reader.rs.
MAX_TOKENS = 176
MAX_QUERY_TOKENS = 40
MAX_SUBJECT_TOKENS = 24

# Options of like length go through together, so that little of a pass is padding.
TOKENS_A_PASS = 700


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


class LowRank(nn.Module):
    """A frozen linear layer, plus `up @ down`."""

    def __init__(self, base: nn.Linear, rank: int, dtype: torch.dtype) -> None:
        super().__init__()
        self.weight = nn.Buffer(base.weight.detach().to(dtype), persistent=False)
        self.bias = nn.Buffer(base.bias.detach().to(dtype), persistent=False)
        self.down = nn.Parameter(torch.randn(rank, base.in_features) / base.in_features**0.5)
        self.up = nn.Parameter(torch.zeros(base.out_features, rank))

    def forward(self, values: Tensor) -> Tensor:
        rows = values.flatten(0, -2).to(self.weight.dtype)
        base = nn.functional.linear(rows, self.weight, self.bias)
        return torch.addmm(base, rows @ self.down.T, self.up.T).unflatten(0, values.shape[:-1])


class Encoder(nn.Module):
    def __init__(self, repo: str, revision: str, rank: int) -> None:
        super().__init__()
        self.tokenizer = AutoTokenizer.from_pretrained(repo, revision=revision)
        # On a CPU, the fused attention's backward pass takes as long as all else together.
        base = AutoModelForSequenceClassification.from_pretrained(
            repo, revision=revision, num_labels=1, attn_implementation="eager"
        )
        # Without these instructions, 16 bits are slower than 32.
        has_bfloat = torch.cpu._is_avx512_bf16_supported()
        self.precision = torch.bfloat16 if has_bfloat else torch.float32
        self.body = base.base_model.requires_grad_(False)
        self.pooler, self.body.pooler = self.body.pooler.dense.requires_grad_(True), None
        self.fit = base.classifier
        self.flag, self.pick = (nn.Linear(base.config.hidden_size, 1) for _ in range(2))
        for name, module in list(self.body.encoder.named_modules()):
            if isinstance(module, nn.Linear):
                self.body.encoder.set_submodule(name, LowRank(module, rank, self.precision))
        # No dropout: a low rank and few epochs hold overfitting off, and it would cost a third of the time.
        self.eval()

    def difference(self) -> dict[str, Tensor]:
        """All that is trained, under the base model's own names."""
        trained = ((name, it) for name, it in self.named_parameters() if it.requires_grad)
        return {name.removeprefix("body."): it for name, it in trained}

    def encode(self, query: str, option: Option) -> Encoded:
        texts = [query, f"{option.subject}:", *option.parts]
        asked, subject, *parts = self.tokenizer(texts, add_special_tokens=False, verbose=False)["input_ids"]
        ids = [self.tokenizer.cls_token_id, *asked[:MAX_QUERY_TOKENS], self.tokenizer.sep_token_id]
        second = len(ids)
        ids += subject[-MAX_SUBJECT_TOKENS:]
        bounds = [len(ids)]
        for part in parts:
            ids += part[: MAX_TOKENS - 1 - len(ids)]
            bounds.append(len(ids))
        return Encoded([*ids, self.tokenizer.sep_token_id], second, bounds)

    def forward(self, options: list[Encoded]) -> list[Reading]:
        order = sorted(range(len(options)), key=lambda at: -len(options[at].ids))
        readings: dict[int, Reading] = {}
        while order:
            count = max(1, TOKENS_A_PASS // len(options[order[0]].ids))
            batch, order = order[:count], order[count:]
            readings.update(zip(batch, self.read([options[at] for at in batch]), strict=True))
        return [readings[at] for at in range(len(options))]

    def read(self, options: list[Encoded]) -> list[Reading]:
        ids = nn.utils.rnn.pad_sequence([torch.tensor(it.ids) for it in options], batch_first=True)
        places = torch.arange(ids.shape[1])
        mask = places < torch.tensor([[len(it.ids)] for it in options])
        types = (places >= torch.tensor([[it.second] for it in options])).long()
        with torch.autocast("cpu", torch.bfloat16, enabled=self.precision == torch.bfloat16):
            states = self.body(ids, attention_mask=mask, token_type_ids=types)[0].float()
        pooled = self.pooler(states[:, 0]).tanh()
        fits, flags = self.fit(pooled)[:, 0], self.flag(states[:, 0])[:, 0]
        # A part's logit is the mean of its tokens'.
        sums = nn.functional.pad(self.pick(states)[..., 0].cumsum(1), (1, 0))
        readings = []
        for at, option in enumerate(options):
            lengths = torch.tensor([max(1, end - start) for start, end in pairwise(option.bounds)])
            readings.append(Reading(fits[at], flags[at], sums[at, option.bounds].diff() / lengths))
        return readings
