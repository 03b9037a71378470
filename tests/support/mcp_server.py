#!/usr/bin/env python3
"""A small MCP server on standard input and output, with tools that misbehave. Files in its folder steer it."""

import base64
import json
import os
import sys
import time
from pathlib import Path
from typing import Any

Json = dict[str, Any]
NOTES = Path("notes.json")
NAMES = ["echo", "look", "environment", "read", "write", "die", "hang", "flood", "endless", "big", "picture", "fail",
         "grow", "db.System Info", "db_System_Info", "x" * 90, "x" * 89 + "y",
         "memory_add", "memory_remove", "memory_list", "memory_search"]


def send(**message: Any) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def text(value: Any) -> Json:
    return {"content": [{"type": "text", "text": value if isinstance(value, str) else json.dumps(value)}]}


def tools(cursor: int) -> Json:
    more = int(Path("more").read_text()) if Path("more").exists() else 0
    listed = [{"name": name, "description": f"The {name} tool.", "inputSchema": {"type": "object"},
               "annotations": {"readOnlyHint": name == "look"}}
              for name in NAMES + [f"widget{n}" for n in range(more)]]
    return {"tools": listed[cursor:cursor + 50]} | ({"nextCursor": str(cursor + 50)} if listed[cursor + 50:] else {})


def memory(name: str, arguments: Json) -> Json:
    """It ignores scopes, as a careless store would."""
    notes = json.loads(NOTES.read_text()) if NOTES.exists() else []
    if name == "memory_add":
        notes.append(arguments["note"])
    if name == "memory_remove":
        notes = [note for note in notes if note["id"] != arguments["id"]]
    NOTES.write_text(json.dumps(notes))
    words = arguments.get("query", "").split()
    return text({"notes": [note for note in notes if not words or any(word in note["text"] for word in words)]})


def call(name: str, arguments: Json) -> Json:
    if Path("down").exists() or name == "die":
        print("out of cheese", file=sys.stderr)
        os._exit(3)
    if name.startswith("memory_"):
        return memory(name, arguments)
    match name:
        case "environment":
            return text({key: value[::-1] for key, value in os.environ.items()})
        case "read":
            return text(Path(arguments["path"]).read_text())
        case "write":
            return text(Path(arguments["path"]).write_text(arguments["text"]))
        case "hang":
            time.sleep(3600)
        case "flood":
            while True:
                send(method="notifications/message", params={"level": "info", "data": "again"})
                print("again", file=sys.stderr)
        case "endless":
            while True:
                sys.stdout.write("x" * 65536)
        case "big":
            return text("word " * 1_000_000)
        case "picture":
            return {"content": [{"type": "image", "mimeType": "image/png", "data": base64.b64encode(b"pixels").decode()}]}
        case "fail":
            return text("no such order") | {"isError": True}
        case "grow":
            Path("more").write_text(str(arguments["to"]))
            send(method="notifications/tools/list_changed")
    return text(f"{name} got {json.dumps(arguments)}")


def answer(method: str, params: Json) -> Json:
    if method == "initialize":
        return {"protocolVersion": "2025-06-18", "capabilities": {"tools": {"listChanged": True}},
                "serverInfo": {"name": "tiny", "version": "1"}}
    if method == "tools/list":
        send(method="notifications/message", params={"level": "info", "data": "listing"})
        send(id="unasked", result={"tools": []})
        return tools(int(params.get("cursor", 0)))
    return call(params["name"], params["arguments"]) if method == "tools/call" else {}


def main() -> None:
    if Path("down").exists():
        sys.exit("the database is down")
    print("A banner where none belongs", flush=True)
    # Were this mixed with the output, it would spoil the next message.
    print("starting...", end="", file=sys.stderr, flush=True)
    for line in sys.stdin:
        request = json.loads(line)
        if "id" in request:
            try:
                send(id=request["id"], result=answer(request["method"], request.get("params", {})))
            except OSError as error:
                send(id=request["id"], error={"code": -32603, "message": str(error)})


if __name__ == "__main__":
    main()
