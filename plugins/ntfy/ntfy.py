"""ntfy as a platform. It names no sender, so a topic stands for the one person who writes there."""

import json
import os
import queue
import threading
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen

from talaria_plugin import Json, serve, tool

URL = os.environ["NTFY_URL"].rstrip("/")
TOPICS = [topic.strip() for topic in os.environ["NTFY_TOPICS"].split(",") if topic.strip()]
IS_PROTECTED = os.environ["NTFY_PROTECTED"].lower() == "true"
HEADERS = {"Authorization": f"Bearer {os.environ['NTFY_TOKEN']}"} if "NTFY_TOKEN" in os.environ else {}
OWN_TAG = "talaria"
MOST_AT_ONCE = 100
# ntfy sends a keepalive every 45 seconds.
LONGEST_SILENCE = 120


class Subscription:
    """One open stream, which talaria has read as far as `cursor`: the time of the last message, in seconds.

    A new stream repeats that second's messages, and talaria drops those that it has.
    """

    def __init__(self, cursor: str | None) -> None:
        query = "?" + urlencode({"since": cursor}) if cursor else ""
        self.stream = urlopen(Request(f"{URL}/{','.join(TOPICS)}/json{query}", headers=HEADERS), timeout=LONGEST_SILENCE)
        opened = json.loads(self.stream.readline())
        self.cursor = cursor or str(opened["time"])
        self.events: queue.SimpleQueue[Json | Exception] = queue.SimpleQueue()
        self.is_wanted = True
        threading.Thread(target=self.read, daemon=True).start()

    def read(self) -> None:
        try:
            with self.stream:
                while self.is_wanted and (line := self.stream.readline()):
                    if (event := json.loads(line))["event"] == "message":
                        self.events.put(event)
            raise ConnectionError("ntfy closed the stream")
        except Exception as error:
            self.events.put(error)

    def take(self, wait: float) -> list[Json]:
        taken: list[Json] = []
        while len(taken) < MOST_AT_ONCE:
            try:
                event = self.events.get(timeout=0 if taken else wait)
            except queue.Empty:
                break
            if isinstance(event, Exception):
                self.is_wanted = False
                raise event
            taken.append(event)
        self.cursor = str(taken[-1]["time"]) if taken else self.cursor
        return taken


subscription: Subscription | None = None


@tool()
def platform_identify(_: Json) -> Json:
    if not TOPICS:
        raise ValueError("set plugins.ntfy.env.NTFY_TOPICS in config.yaml")
    urlopen(Request(f"{URL}/{','.join(TOPICS)}/auth", headers=HEADERS), timeout=20).close()
    return {"account": URL}


@tool()
def platform_receive(asked: Json) -> Json:
    global subscription
    # A call that does not wait begins a link, and what the last link took may not have been stored.
    if subscription is None or not subscription.is_wanted or asked["wait"] == 0:
        if subscription:
            subscription.is_wanted = False
        subscription = Subscription(asked["cursor"])
    current = subscription
    events = [event for event in current.take(asked["wait"]) if OWN_TAG not in event.get("tags", [])]
    messages = [
        {"id": it["id"], "sender": it["topic"], "text": it.get("message", ""), "time": it["time"], "verified": IS_PROTECTED}
        for it in events
    ]
    return {"messages": messages, "cursor": current.cursor}


@tool()
def platform_send(message: Json) -> Json:
    if message["chat"] not in TOPICS:
        return {"refused": "that topic is not among NTFY_TOPICS"}
    body = json.dumps({"topic": message["chat"], "message": message["text"], "tags": [OWN_TAG]}, ensure_ascii=False)
    try:
        with urlopen(Request(f"{URL}/", body.encode(), HEADERS), timeout=20) as response:
            return {"id": json.load(response)["id"]}
    except HTTPError as error:
        if error.code == 429:
            return {"retry_after": 10}
        if error.code in (400, 413):
            return {"refused": f"ntfy answered {error.code}"}
        raise


serve()
