"""Wyoming's reference client, as a filter: one request a line in, one list of events a line out.

A request is "describe", "discover" or a transcript's fields as JSON.
"""

import asyncio
import json
import sys
from dataclasses import asdict

from wyoming.asr import Transcript
from wyoming.client import AsyncTcpClient
from wyoming.error import Error
from wyoming.handle import Handled, NotHandled
from wyoming.info import Describe, Info
from wyoming.intent import Intent, IntentsStart, IntentsStop, NotRecognized
from zeroconf import Zeroconf

KINDS = [Error, Handled, Info, Intent, IntentsStart, IntentsStop, NotHandled, NotRecognized]
SERVICE = "_wyoming._tcp.local."


async def exchange(port, request):
    message = Describe() if request == "describe" else Transcript(**request)
    events = []
    async with AsyncTcpClient("127.0.0.1", port) as client:
        await client.write_event(message.event())
        while event := await client.read_event():
            kind = next(kind for kind in KINDS if kind.is_type(event.type))
            events.append({"type": event.type, **asdict(kind.from_event(event))})
            if events[0]["type"] != "intents-start" or kind is IntentsStop:
                break
    return events


def discover():
    with Zeroconf(interfaces=["127.0.0.1"]) as zeroconf:
        found = zeroconf.get_service_info(SERVICE, f"piwit-box.{SERVICE}", timeout=60_000)
        return [{"addresses": found.parsed_addresses(), "port": found.port}]


for line in sys.stdin:
    asked = json.loads(line)
    answer = discover() if asked == "discover" else asyncio.run(exchange(int(sys.argv[1]), asked))
    print(json.dumps(answer), flush=True)
