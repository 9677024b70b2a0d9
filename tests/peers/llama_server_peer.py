"""Times piwit against what one would build on llama-server instead, request by request and by turns.

For commands, that is one cached prompt with every device, and a JSON schema for the reply. For
questions, it is the three nearest paragraphs by embedding, and a written answer.

Usage: llama_server_peer.py SET SAMPLE CHAT-PORT EMBEDDING-PORT PIWIT [FLAG...]
"""

import json
import random
import statistics
import subprocess
import sys
import time
import tomllib
from collections.abc import Callable
from pathlib import Path
from urllib.request import Request, urlopen

INTENTS = [
    "HassTurnOn",
    "HassTurnOff",
    "HassGetState",
    "HassLightSet",
    "HassSetPosition",
    "HassSetVolume",
    "HassClimateSetTemperature",
    "None",
]
MAX_REPLY_TOKENS = 96
# Fewer than the embedder's 512 tokens, whatever the text.
MAX_PARAGRAPH_CHARACTERS = 1200

Side = Callable[[dict], object]


def call(port: int, path: str, body: dict) -> dict:
    with urlopen(Request(f"http://127.0.0.1:{port}/v1/{path}", json.dumps(body).encode())) as reply:
        return json.load(reply)


def complete(port: int, system: str, user: str, **more: object) -> dict:
    messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
    body = {"messages": messages, "temperature": 0, "max_tokens": MAX_REPLY_TOKENS}
    return call(port, "chat/completions", body | more)


def command_peer(devices_file: Path, port: int) -> Side:
    devices = tomllib.loads(devices_file.read_text(encoding="utf-8"))["devices"]
    lines = (f"{it['id']} is {it['name']} ({it.get('area', 'anywhere')})" for it in devices)
    system = f"Say as JSON which of {', '.join(INTENTS)} is asked for, and for which devices.\n"
    system += "\n".join(lines)
    ids = {"type": "array", "maxItems": 4, "items": {"enum": [it["id"] for it in devices]}}
    fields = {"intent": {"enum": INTENTS}, "devices": ids, "value": {"type": "integer"}}
    schema = {"type": "object", "properties": fields, "required": ["intent", "devices"]}
    held = {"type": "json_schema", "json_schema": {"schema": schema}}
    return lambda request: complete(port, system, json.dumps(request), response_format=held)


def question_peer(docs: Path, chat_port: int, embedding_port: int) -> Side:
    def vector(text: str) -> list[float]:
        return call(embedding_port, "embeddings", {"input": text})["data"][0]["embedding"]

    files = [file for file in sorted(docs.rglob("*")) if file.suffix in {".md", ".txt"}]
    parts = [part for file in files for part in file.read_text(encoding="utf-8").split("\n\n")]
    paragraphs = [part[:MAX_PARAGRAPH_CHARACTERS] for part in parts if len(part.split()) > 4]
    vectors = {text: vector(text) for text in paragraphs}

    def answer(request: dict) -> dict:
        wanted = vector(request["text"])

        def likeness(text: str) -> float:
            return sum(a * b for a, b in zip(vectors[text], wanted, strict=True))

        notes = "\n\n".join(sorted(vectors, key=likeness)[-3:])
        system = "Give a one-sentence answer from the notes, or say that they have none."
        return complete(chat_port, system, f"{notes}\n\n{request['text']}")

    return answer


def seconds(side: Side, request: dict) -> float:
    start = time.perf_counter()
    side(request)
    return time.perf_counter() - start


def race(folder: Path, sample: int, ports: list[int], piwit: list[str]) -> list[list[float]]:
    """Each sampled case's time with the peer and with piwit."""
    if (folder / "docs").is_dir():
        peer, job = question_peer(folder / "docs", *ports), ["ask", "--docs", folder / "docs"]
    else:
        devices = folder / "devices.toml"
        peer, job = command_peer(devices, ports[0]), ["parse", "--devices", devices]
    lines = (folder / "cases.jsonl").read_text(encoding="utf-8").splitlines()
    cases = [json.loads(line) for line in lines if line.strip()]
    requests = [
        {"text": case.get("text") or case["question"], "area": case.get("area")}
        for case in random.Random(0).sample(cases, min(sample + 1, len(cases)))
    ]
    command = [piwit[0], *job, "--json", *piwit[1:]]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as ours:

        def ask(request: dict) -> None:
            print(json.dumps(request), file=ours.stdin, flush=True)
            reply = json.loads(ours.stdout.readline())
            if reply["status"] == "error":
                raise RuntimeError(reply)

        # The first request starts piwit, and fills the peer's cache.
        return [[seconds(side, request) for side in (peer, ask)] for request in requests][1:]


def main() -> None:
    folders = sorted(file.parent for file in Path(sys.argv[1]).rglob("cases.jsonl"))
    sample, ports = -(-int(sys.argv[2]) // len(folders)), [int(port) for port in sys.argv[3:5]]
    times = [pair for folder in folders for pair in race(folder, sample, ports, sys.argv[5:])]
    peer, ours = (1000 * statistics.median(side) for side in zip(*times, strict=True))
    print(f"median of {len(times)}: llama-server {peer:.0f} ms, piwit {ours:.1f} ms")
    print(f"ratio {peer / ours:.1f}")


if __name__ == "__main__":
    main()
