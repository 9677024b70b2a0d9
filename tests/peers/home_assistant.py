"""Starts Home Assistant and piwit, and checks them together. `scripts/test-home-assistant` runs it."""

import asyncio
import itertools
import json
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import aiohttp
import homeassistant
from homeassistant.const import __version__

URL = "http://127.0.0.1:8123"
CONFIGURED = ["api", "assist_pipeline", "config", "conversation", "demo", "onboarding", "zeroconf"]
# Those that it loads by itself, or that get set up below.
OTHERS = """analytics camera frontend go2rtc hassio infrared mqtt radio_frequency recorder
shopping_list stream usb wyoming"""
SETTINGS = """
service.health_interval = 1
service.command_ttl = 120
[wyoming]
allow = ["10.99.0.0/24"]
[home_assistant]
discovery = true
"""


def requirements(domain, seen):
    if domain not in seen:
        seen.add(domain)
        path = Path(homeassistant.__path__[0], "components", domain, "manifest.json")
        manifest = json.loads(path.read_text())
        yield from manifest.get("requirements", [])
        for other in manifest.get("dependencies", []):
            yield from requirements(other, seen)


async def until(what, probe):
    async with asyncio.timeout(600):
        while not (found := await probe()):
            await asyncio.sleep(1)
    print("ok:", what, flush=True)
    return found


class Hub:
    def __init__(self, http):
        self.http, self.ids, self.socket, self.token = http, itertools.count(1), None, None

    async def rest(self, path, body=None):
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        method = "GET" if body is None else "POST"
        try:
            async with self.http.request(method, URL + path, json=body, headers=headers) as answer:
                return await answer.json() if answer.ok else None
        except aiohttp.ClientError:
            return None

    async def ask(self, kind, **fields):
        await self.socket.send_json({"id": next(self.ids), "type": kind, **fields})
        answer = await self.socket.receive_json()
        assert answer["success"], answer
        return answer["result"]

    async def log_in(self):
        await until(f"Home Assistant {__version__} is up", lambda: self.rest("/api/onboarding"))
        user = {"name": "Test", "username": "test", "password": "test", "language": "en"}
        made = await self.rest("/api/onboarding/users", {**user, "client_id": URL + "/"})
        grant = {"grant_type": "authorization_code", "code": made["auth_code"]}
        answer = await self.http.post(URL + "/auth/token", data={**grant, "client_id": URL + "/"})
        self.token = (await answer.json())["access_token"]

        async def is_running():
            return (await self.rest("/api/config") or {}).get("state") == "RUNNING"

        await until("it has started", is_running)
        self.socket = await self.http.ws_connect(URL + "/api/websocket")
        await self.socket.receive_json()
        await self.socket.send_json({"type": "auth", "access_token": self.token})
        await self.socket.receive_json()
        self.token = await self.ask("auth/long_lived_access_token", client_name="piwit", lifespan=1)

    async def set_up(self, handler, answers):
        flow = await self.rest("/api/config/config_entries/flow", {"handler": handler})
        await self.finish(flow, answers)

    async def finish(self, flow, answers):
        done = await self.rest(f"/api/config/config_entries/flow/{flow['flow_id']}", answers)
        assert done and done["type"] == "create_entry", (flow, done)

    async def has(self, entity, wanted):
        async def probe():
            return (await self.rest(f"/api/states/{entity}") or {}).get("state") == wanted

        await until(f"{entity} is {wanted}", probe)

    async def converse(self, text, conversation=None):
        fields = {"text": text, "agent_id": "conversation.piwit", "language": "en"}
        known = {"conversation_id": conversation} if conversation else {}
        answer = await self.rest("/api/conversation/process", fields | known)
        speech = answer["response"]["speech"]["plain"]["speech"]
        print(f"conversation: {text} -> {speech}", flush=True)
        return speech, answer["conversation_id"]


async def say(port, text):
    flags = ["-p", port, "-t", "piwit/say", "-e", "test/reply", "-W", "300", "-m", text]
    client = await asyncio.create_subprocess_exec("mosquitto_rr", *flags, stdout=subprocess.PIPE)
    reply = json.loads((await client.communicate())[0])
    print(f"piwit/say: {text} -> {reply['speech']}", flush=True)
    return reply


async def furnish(hub, port):
    more = {"set_client_cert": False, "set_ca_cert": "off", "transport": "tcp"}
    await hub.set_up("mqtt", {"broker": "127.0.0.1", "port": int(port), "other_settings": more})
    await hub.set_up("shopping_list", {})
    floor = await hub.ask("config/floor_registry/create", name="Top Floor", aliases=["upstairs"])
    snug = {"name": "Snug", "aliases": ["parlour"], "floor_id": floor["floor_id"]}
    area = await hub.ask("config/area_registry/create", **snug)
    lamp = {"entity_id": "light.bed_light", "aliases": [None, "reading lamp"]}
    device = (await hub.ask("config/entity_registry/update", **lamp))["entity_entry"]["device_id"]
    await hub.ask("config/device_registry/update", device_id=device, area_id=area["area_id"])
    hidden = ["lock.front_door", "button.push", "humidifier.hygrostat"]
    exposure = {"assistants": ["conversation"], "should_expose": True}
    await hub.ask("homeassistant/expose_entity", entity_ids=hidden, **exposure)


async def await_devices(hub):
    async def probe():
        state = (await hub.rest("/api/states/sensor.piwit_devices") or {}).get("state", "")
        return state.isdigit() and int(state)

    print("devices:", await until("a discovered sensor counts piwit's devices", probe))


async def check_linked(hub, port):
    await await_devices(hub)
    states = await hub.rest("/api/states")
    print({it["entity_id"]: it["state"] for it in states if "sensor.piwit" in it["entity_id"]})

    async def discovered():
        flows = await hub.ask("config_entries/flow/progress")
        return next((flow for flow in flows if flow["handler"] == "wyoming"), None)

    await hub.finish(await until("zeroconf has found the agent", discovered), {})
    await until("it is an entity", lambda: hub.rest("/api/states/conversation.piwit"))

    await say(port, "turn on the reading lamp")
    await hub.has("light.bed_light", "on")
    await hub.converse("turn off the lights in the parlour")
    await hub.has("light.bed_light", "off")
    assert (await say(port, "is the bed light on?"))["speech"] == "No, Bed Light is off."
    assert "six months" in (await hub.converse("How often is the intake filter replaced?"))[0]
    _, conversation = await hub.converse("unlock the front door")
    await hub.has("lock.front_door", "locked")
    await hub.converse("yes", conversation)
    await hub.has("lock.front_door", "unlocked")
    for text in [
        "dim the lights upstairs to 40%",
        "make the bed light blue",
        "set the bed light to warm white",
        "set the hall window to 30%",
        "close the kitchen window",
        "set the heatpump to 22 degrees",
        "what is the temperature of the heatpump",
        "set the living room fan to 66%",
        "pause the walkman",
        "set the volume of the walkman to 20%",
        "turn the walkman up",
        "add Oat Milk to the shopping list",
        "tick oat milk off the shopping list",
        "press the push button",
    ]:
        assert (await say(port, text))["status"] == "ok"
    for text, entity, field, wanted in [
        ("make the bed light brighter", "light.bed_light", "brightness", 153),
        ("toggle the bed light", "light.bed_light", "state", "off"),
        ("turn the heatpump up", "climate.heatpump", "temperature", 23),
        ("make the living room fan faster", "fan.living_room_fan", "percentage", 100),
        ("stop the hall window", "cover.hall_window", "state", "open"),
        ("set the hygrostat to 45%", "humidifier.hygrostat", "humidity", 45),
        ("set the hygrostat to eco mode", "humidifier.hygrostat", "mode", "eco"),
        ("set the ecobee to 21.5 degrees", "climate.ecobee", "target_temp_low", 20),
        ("turn off the hvac", "climate.hvac", "state", "off"),
        ("turn on the hvac", "climate.hvac", "state", "cool"),
        ("set the hvac to heat", "climate.hvac", "state", "heat"),
    ]:
        assert (await say(port, text))["status"] == "ok"
        state = await hub.rest(f"/api/states/{entity}")
        assert (state | state["attributes"])[field] == wanted, state
    await check_pipeline(hub)


async def check_pipeline(hub):
    """An assistant that handles commands itself gets round the gate, which is a problem."""
    unused = ["stt_engine", "stt_language", "tts_engine", "tts_language", "tts_voice"]
    settings = dict.fromkeys([*unused, "wake_word_entity", "wake_word_id"])
    settings |= {"name": "Hall", "language": "en", "conversation_language": "en"}
    settings |= {"conversation_engine": "conversation.piwit", "prefer_local_intents": True}
    await hub.has("binary_sensor.piwit_problem", "off")
    await hub.ask("assist_pipeline/pipeline/create", **settings)
    # A new room makes piwit read its lists again.
    await hub.ask("config/area_registry/create", name="Scullery")
    await hub.has("binary_sensor.piwit_problem", "on")


async def check_unlinked(hub):
    await hub.has("sensor.piwit_devices", "1")
    assert (await hub.converse("turn off the night lamp"))[0] == "Done."
    await hub.has("light.bed_light", "off")
    assert (await hub.converse("is the night lamp on?"))[0] == "Bed Light is off."


async def main(scratch, port, piwit, state):
    folder = Path(scratch)
    (folder / "configuration.yaml").write_text("".join(f"{name}:\n" for name in CONFIGURED))
    (folder / "devices.csv").write_text("id,name\nlight.bed_light,Night Lamp\n")
    with ExitStack() as running:

        def start(*command):
            process = running.enter_context(subprocess.Popen(command))
            running.callback(process.terminate)
            return process

        def serve(settings, *flags):
            (folder / "piwit.toml").write_text(SETTINGS + settings)
            files = ["--config", folder / "piwit.toml", "--docs", "examples/docs", *flags]
            model = ["--model", "smollm2-135m", "--state-dir", state]
            mqtt = ["--broker", f"127.0.0.1:{port}", "--node", "piwit"]
            return start(piwit, "serve", *files, *model, *mqtt)

        start(sys.executable, "-m", "homeassistant", "--skip-pip", "--config", scratch)
        async with aiohttp.ClientSession() as http:
            hub = Hub(http)
            await hub.log_in()
            await furnish(hub, port)
            linked = serve(f'url = "{URL}"\ntoken = "{hub.token}"\n')
            await check_linked(hub, port)
            linked.terminate()
            linked.wait()
            # With no token, commands go back to Home Assistant as Wyoming's intents.
            serve("", "--devices", folder / "devices.csv")
            await check_unlinked(hub)
    print("Passed.")


if sys.argv[1] == "--requirements":
    visited = set()
    for component in CONFIGURED + OTHERS.split():
        print(*requirements(component, visited), sep="\n")
else:
    asyncio.run(main(*sys.argv[1:]))
