#!/usr/bin/env python3
"""Writes hot_code.ld: the functions that the daemon runs to start and to answer, for the linker to put together.

usage: hot_code.py BINARY   (a release build with symbols; needs valgrind and nm)
"""

from __future__ import annotations

import json
import queue
import re
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

MESSAGES = [(1, 1, "hello"), (2, 2, "hello"), (2, 2, "again"), (2, -1, "hello, bot")]

updates: queue.Queue[dict[str, Any]] = queue.Queue()
answers: queue.Queue[None] = queue.Queue()


class Servers(BaseHTTPRequestHandler):
    """Just enough of Telegram and of a model."""

    protocol_version = "HTTP/1.1"

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        method = self.path.rsplit("/", 1)[1].lower()
        if method == "completions":
            time.sleep(0.5)
            choice = {"delta": {"content": "Hello, **you**.\n\n- one"}, "finish_reason": "stop"}
            event = json.dumps({"choices": [choice], "usage": {"prompt_tokens": 9, "completion_tokens": 9}})
            return self.reply("text/event-stream", f"data: {event}\n\ndata: [DONE]\n\n")
        result: Any = {"id": 9, "username": "a_bot", "first_name": "Bot", "message_id": 1}
        if method == "getupdates":
            try:
                result = [updates.get(timeout=request["timeout"])]
            except queue.Empty:
                result = []
        elif method not in ("getme", "sendmessage"):
            result = True
        self.reply("application/json", json.dumps({"ok": True, "result": result}))
        if method == "sendmessage":
            answers.put(None)

    def reply(self, media_type: str, body: str) -> None:
        self.send_response(200)
        self.send_header("content-type", media_type)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass


def functions_run(binary: str, home: Path) -> set[str]:
    ThreadingHTTPServer.handle_error = lambda *_: None  # the daemon hangs up on its last poll
    server = ThreadingHTTPServer(("127.0.0.1", 0), Servers)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    (home / ".env").write_text("TELEGRAM_BOT_TOKEN=1:a-token-for-loopback\nKEY=a-key-for-loopback\n")
    (home / "config.yaml").write_text(f"""
model: {{provider: custom, name: m, base_url: "{url}/v1", api_key_env: KEY, context_length: 128000}}
owners: ["telegram:1"]
limits: {{concurrent_turns: 64}}
http: {{listen: "127.0.0.1:0"}}
platforms:
  telegram: {{api_url: "{url}", poll_seconds: 9, wake_words: [bot], allow_from: [2], group_allow_from: [-1]}}
""")
    trace = home / "trace"
    tracer = ["valgrind", "-q", "--tool=callgrind", "--demangle=no", f"--callgrind-out-file={trace}"]
    daemon = subprocess.Popen([*tracer, binary, "run"], env={"TALARIA_HOME": str(home), "PATH": "/usr/bin:/bin"})
    try:
        for number, (person, chat, text) in enumerate(MESSAGES, 1):
            place = {"id": chat, "type": "private" if chat > 0 else "supergroup"}
            sender = {"id": person, "is_bot": False, "first_name": "A"}
            message = {"message_id": number, "date": int(time.time()), "chat": place, "from": sender, "text": text}
            updates.put({"update_id": number, "message": message})
            answers.get(timeout=20)
        time.sleep(17)  # until the history has been indexed
    finally:
        daemon.terminate()
    daemon.wait()
    return set(re.findall(r"^c?fn=\(\d+\) ([^\s']+)", trace.read_text(), re.MULTILINE))


def pattern(symbol: str) -> str:
    """Without the hashes, which change with every build."""
    symbol = re.sub(r"17h[0-9a-f]{16}E.*", "17h*", symbol)
    return re.sub(r"Cs[0-9A-Za-z]{9,11}_", "Cs*_", symbol)


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        run = functions_run(sys.argv[1], Path(home))
    own = set(subprocess.check_output(["nm", "--just-symbols", "--defined-only", sys.argv[1]], text=True).split())
    # What the compiler takes for unlikely includes the first use of every lazy value.
    lines = "".join(f".text.{name}\n" for name in sorted({pattern(symbol) for symbol in run & own} | {"unlikely.*"}))
    script = f"/* Written by hot_code.py. */\nSECTIONS {{ .text.hot : {{ *(\n{lines}) }} }} INSERT BEFORE .text;\n"
    Path(__file__).with_name("hot_code.ld").write_text(script)


if __name__ == "__main__":
    main()
