"""As much of an MCP server as a talaria plugin needs, on the standard library alone."""

import json
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

Json = dict[str, Any]
Handler = Callable[[Json], Json | str | None]

_tools: dict[str, tuple[Handler, Json]] = {}
_output = sys.stdout.buffer
_writing = threading.Lock()


def tool(**properties: Json) -> Callable[[Handler], Handler]:
    """Serves a function under its own name. Each keyword is the JSON Schema of a required argument."""

    def add(handler: Handler) -> Handler:
        schema = {"type": "object", "properties": properties, "required": list(properties)}
        listing = {"name": handler.__name__, "description": handler.__doc__ or "", "inputSchema": schema}
        _tools[handler.__name__] = (handler, listing)
        return handler

    return add


def serve() -> None:
    """Answers until talaria hangs up. Calls run in threads, so that one that waits holds up no other."""
    sys.stdout = sys.stderr
    threads = ThreadPoolExecutor(32)
    for line in sys.stdin.buffer:
        request = json.loads(line)
        if "id" in request and "method" in request:
            threads.submit(_answer, request)


def _answer(request: Json) -> None:
    params = request.get("params") or {}
    answer: Json
    match request["method"]:
        case "tools/call":
            answer = {"result": _call(params["name"], params.get("arguments") or {})}
        case "tools/list":
            answer = {"result": {"tools": [listing for _, listing in _tools.values()]}}
        case "initialize":
            about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "plugin", "version": "1"}}
            answer = {"result": {"protocolVersion": params["protocolVersion"], **about}}
        case "ping":
            answer = {"result": {}}
        case _:
            answer = {"error": {"code": -32601, "message": "no such method"}}
    line = json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}).encode() + b"\n"
    with _writing:
        _output.write(line)
        _output.flush()


def _call(name: str, arguments: Json) -> Json:
    try:
        value = _tools[name][0](arguments)
        text = value if isinstance(value, str) else json.dumps(value)
        return {"content": [] if value is None else [{"type": "text", "text": text}]}
    except Exception as error:
        return {"content": [{"type": "text", "text": f"{type(error).__name__}: {error}"}], "isError": True}
