"""Embeds passages with ONNX Runtime, and prints its tokens a second for each of MiniLM's two files.

Usage: onnx_embedder.py PASSAGES.json THREADS
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
FILES = ["model.onnx", "model_quantized.onnx"]
BATCH = 16
MAX_TOKENS = 256


def embed(session: onnxruntime.InferenceSession, rows: list[list[int]]) -> np.ndarray:
    ids = np.zeros((len(rows), max(map(len, rows))), dtype=np.int64)
    mask = np.zeros_like(ids)
    for at, row in enumerate(rows):
        ids[at, : len(row)], mask[at, : len(row)] = row, 1
    inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
    states = session.run(None, inputs)[0]
    sums = (mask[:, None, :].astype(np.float32) @ states)[:, 0]
    return sums / np.linalg.norm(sums, axis=1, keepdims=True)


def rate(file: str, texts: list[str], threads: int) -> float:
    tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(MAX_TOKENS)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(hf_hub_download(REPOSITORY, f"onnx/{file}"), options)
    embed(session, [tokenizer.encode(texts[0]).ids])

    start = time.perf_counter()
    # Sorted by length, so that a batch needs next to no padding.
    rows = sorted((encoding.ids for encoding in tokenizer.encode_batch(texts)), key=len)
    for at in range(0, len(rows), BATCH):
        embed(session, rows[at : at + BATCH])
    return sum(map(len, rows)) / (time.perf_counter() - start)


if __name__ == "__main__":
    passages = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
    for name in FILES:
        print(json.dumps({"side": name, "per_s": rate(name, passages, int(sys.argv[2]))}))
