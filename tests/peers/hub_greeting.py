"""Takes a WebSocket at Home Assistant's path, on aiohttp as it does, and asks for a log-in."""

import sys

from aiohttp import web


async def greet(request):
    socket = web.WebSocketResponse()
    await socket.prepare(request)
    await socket.send_json({"type": "auth_required"})
    await socket.receive()
    return socket


app = web.Application()
app.router.add_get("/api/websocket", greet)
web.run_app(app, host=sys.argv[1], port=8123, print=None)
