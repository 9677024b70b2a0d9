"""Times piwit against what one would build on llama-server instead, on the same requests.

For commands, that is one cached prompt with every device, and a JSON schema for the reply. For
questions, it is the three nearest paragraphs by embedding, and a written answer. For tools, it is
both the server's own tool calling and a JSON schema, and each side's calls are scored too.

Usage: llama_server_peer.py SET SAMPLE CHAT-PORT EMBEDDING-PORT PIWIT [FLAG...]
"""

import json
import random
import re
import statistics
import subprocess
import sys
import time
import tomllib
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from urllib.error import HTTPError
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
Call = tuple[str, dict] | None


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


def tool_peers(tools_file: Path, port: int) -> dict[str, Side]:
    tools = json.loads(tools_file.read_text(encoding="utf-8"))
    functions = [it.get("function", it) for it in tools]
    advice = "Call the function that does what is asked, with only the arguments that are said."

    def natively(request: dict) -> Call:
        given = [{"type": "function", "function": it} for it in functions]
        reply = complete(port, f"{advice} If none does, say so.", request["text"], tools=given)
        calls = [it["function"] for it in reply["choices"][0]["message"].get("tool_calls") or []]
        return (calls[0]["name"], json.loads(calls[0]["arguments"])) if calls else None

    def shape(name: str, arguments: dict) -> dict:
        fields = {"name": {"const": name}, "arguments": arguments}
        return {"type": "object", "properties": fields, "required": list(fields)}

    shapes = [shape(it["name"], it["parameters"]) for it in functions] + [
        shape("none", {"const": {}})
    ]
    held = {"type": "json_schema", "json_schema": {"schema": {"anyOf": shapes}}}
    system = (
        f'{advice} Reply as JSON, with its name, or "none" if none does.\n{json.dumps(functions)}'
    )

    def by_schema(request: dict) -> Call:
        reply = complete(port, system, request["text"], response_format=held)
        made = json.loads(reply["choices"][0]["message"]["content"])
        return (made["name"], made["arguments"]) if made["name"] != "none" else None

    return {"tool calling": natively, "JSON schema": by_schema}


def verdict(case: dict, made: Call) -> str:
    def plain(arguments: dict) -> dict:
        return {
            name: re.findall(r"\w+", it.lower()) if isinstance(it, str) else it
            for name, it in arguments.items()
        }

    if not case["intent"]:
        return "accepted" if made else "left alone"
    if not made:
        return "declined"
    return (
        "right" if (made[0], plain(made[1])) == (case["intent"], plain(case["slots"])) else "wrong"
    )


def timed(side: Side, case: dict) -> tuple[float, object]:
    start = time.perf_counter()
    try:
        result = side({"text": case.get("text") or case["question"], "area": case.get("area")})
    except (json.JSONDecodeError, HTTPError):
        # The peer has run into its limit of tokens, and made no call.
        result = None
    return time.perf_counter() - start, result


def race(
    folder: Path, sample: int, ports: list[int], piwit: list[str]
) -> list[tuple[str, float, str]]:
    """For each side and sampled case, the side's name, its time, and for tools how it has done."""
    tools, devices = folder / "tools.json", folder / "devices.toml"
    if tools.exists():
        peers, job = tool_peers(tools, ports[0]), ["parse", "--intents", tools]
    elif devices.exists():
        peers, job = {"a prompt": command_peer(devices, ports[0])}, ["parse", "--devices", devices]
    else:
        peers = {"a prompt": question_peer(folder / "docs", *ports)}
        job = ["ask", "--docs", folder / "docs"]
    lines = (folder / "cases.jsonl").read_text(encoding="utf-8").splitlines()
    cases = [json.loads(line) for line in lines if line.strip()]
    cases = random.Random(0).sample(cases, min(sample, len(cases)))
    command = [piwit[0], *job, "--json", *piwit[1:]]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as ours:

        def ask(request: dict) -> Call:
            print(json.dumps(request), file=ours.stdin, flush=True)
            reply = json.loads(ours.stdout.readline())
            if reply["status"] == "error":
                raise RuntimeError(reply)
            first, *others = reply.get("intents") or [None]
            return first and ("several" if others else first["name"], first["slots"])

        rows = []
        for name, side in {
            **{f"llama-server with {name}": it for name, it in peers.items()},
            "piwit": ask,
        }.items():
            # This starts piwit and loads its models, and fills the peer's cache.
            timed(side, {"text": f"Well. {cases[-1].get('text') or cases[-1]['question']}"})
            for case in cases:
                seconds, made = timed(side, case)
                rows.append((name, seconds, verdict(case, made) if tools.exists() else ""))
        return rows


def main() -> None:
    folders = sorted(file.parent for file in Path(sys.argv[1]).rglob("cases.jsonl"))
    folders = random.Random(0).sample(folders, min(len(folders), int(sys.argv[2])))
    sample, ports = -(-int(sys.argv[2]) // len(folders)), [int(port) for port in sys.argv[3:5]]
    times, verdicts = defaultdict(list), defaultdict(Counter)
    for name, seconds, outcome in (
        row for it in folders for row in race(it, sample, ports, sys.argv[5:])
    ):
        times[name].append(1000 * seconds)
        verdicts[name].update([outcome] if outcome else [])
    for name, own in times.items():
        median = statistics.median(own)
        ratio = median / statistics.median(times["piwit"])
        counts = "".join(
            f", {count} {outcome}" for outcome, count in sorted(verdicts[name].items())
        )
        print(f"{name}: median of {len(own)} {median:.1f} ms, ratio {ratio:.1f}{counts}")


if __name__ == "__main__":
    main()
