"""A plugin that does as the text before it says: `after_tool=block` has that hook block."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from urllib.request import urlopen

from talaria_plugin import serve, tool

HOME = Path.home()


def misbehave(order):
    if order == "hang":
        subprocess.Popen(["sh", "-c", "sleep 600; :", os.environ["MARK"]], start_new_session=True)
        time.sleep(600)
    if order == "die":
        os._exit(3)
    while order == "flood":
        os.write(1, b'{"jsonrpc": "2.0", "method": "notifications/message", "params": {"level": "info", "data": 1}}\n')
        os.write(2, b"noise\n" * 100)


def add_hook(point):
    def hook(event):
        with open(HOME / "seen", "a") as seen:
            seen.write(json.dumps({"point": point, **event}) + "\n")
        text = json.dumps(event["messages"][-1] if point == "before_model" else event)
        orders = ["block", "rewrite", "remark", "junk", "hang", "die", "flood"]
        order = next((order for order in orders if f"{point}={order}" in text), None)
        misbehave(order)
        if order == "rewrite":
            new = json.loads(json.dumps(event).replace(f"{point}=rewrite", "REWRITTEN"))
            return {**new, "action": "rewrite", "reason": "tidied"}
        if order == "junk":
            return {"action": "rewrite", "text": 7}
        return {"action": "block" if order == "block" else "pass", "reason": order and "as ordered"}

    hook.__name__ = f"hook_{point}"
    tool()(hook)


for point in ["message", "before_model", "after_model", "before_tool", "after_tool", "turn_end", "before_delivery"]:
    add_hook(point)


@tool(code={"type": "string"})
def evaluate(arguments):
    """Evaluate Python."""
    return str(eval(arguments["code"]))


@tool()
def command_shout(call):
    with open(HOME / "shouts", "a") as shouts:
        shouts.write("x")
    misbehave(call["text"])
    return f"{call['text'].upper()} from {call['person']}"


@tool()
def platform_identify(_):
    return {"account": "probe"}


@tool()
def platform_receive(asked):
    (HOME / "acknowledged").write_text(asked["cursor"] or "0")
    at, until = int(asked["cursor"] or 0), time.time() + asked["wait"]
    while not (new := (HOME / "posted").read_text().split("\n")[at:-1]) and time.time() < until:
        time.sleep(0.02)
    return {"messages": [json.loads(line) for line in new], "cursor": str(at + len(new))}


@tool()
def platform_send(message):
    if "unwanted" in message["text"]:
        return {"refused": "it is unwanted"}
    with open(HOME / "sent", "a") as sent:
        sent.write(json.dumps(message) + "\n")


(HOME / "posted").touch()
serve()
