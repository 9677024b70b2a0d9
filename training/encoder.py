"""A pinned BERT model with a low-rank difference. Each objective puts its own heads on top."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from transformers import AutoModelForSequenceClassification, AutoTokenizer

# Texts of like length go through together, so that little of a pass is padding.
TOKENS_A_PASS = 700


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
        self.width: int = base.config.hidden_size
        self.body = base.base_model.requires_grad_(False)
        self.pretrained_heads = {"pooler": self.body.pooler.dense, "fit": base.classifier} if self.body.pooler else {}
        self.body.pooler = None
        self.heads = nn.ModuleDict()
        for name, module in list(self.body.encoder.named_modules()):
            if isinstance(module, nn.Linear):
                self.body.encoder.set_submodule(name, LowRank(module, rank, self.precision))
        # No dropout: a low rank and few epochs hold overfitting off, and it would cost a third of the time.
        self.eval()

    def difference(self) -> dict[str, Tensor]:
        """All that is trained, under the base model's own names."""
        trained = ((name, it) for name, it in self.named_parameters() if it.requires_grad)
        return {name.removeprefix("body.").removeprefix("heads."): it for name, it in trained}

    def passes(self, texts: list[list[int]], seconds: list[int] | None = None) -> Iterator[tuple[list[int], Tensor]]:
        """For each pass, the numbers of its texts and their last states. `seconds` is where each one's second half starts."""
        order = sorted(range(len(texts)), key=lambda at: -len(texts[at]))
        while order:
            count = max(1, TOKENS_A_PASS // len(texts[order[0]]))
            batch, order = order[:count], order[count:]
            ids = nn.utils.rnn.pad_sequence([torch.tensor(texts[at]) for at in batch], batch_first=True)
            places = torch.arange(ids.shape[1])
            mask = places < torch.tensor([[len(texts[at])] for at in batch])
            types = (places >= torch.tensor([[seconds[at]] for at in batch])).long() if seconds else None
            with torch.autocast("cpu", torch.bfloat16, enabled=self.precision == torch.bfloat16):
                states = self.body(ids, attention_mask=mask, token_type_ids=types)[0].float()
            yield batch, states
