"""A bot on slack_sdk, which the stand-in for Slack must satisfy. Arguments: its URL, a channel and a person."""

import os
import queue
import sys
import urllib.request

from slack_sdk import WebClient
from slack_sdk.socket_mode import SocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest
from slack_sdk.socket_mode.response import SocketModeResponse


def main(url: str, group: str, person: str) -> None:
    token = os.environ["SLACK_BOT_TOKEN"]
    web = WebClient(token=token, base_url=f"{url}/api/")
    me = web.auth_test()["user_id"]
    heard: queue.Queue[dict] = queue.Queue()

    def hear(client: SocketModeClient, request: SocketModeRequest) -> None:
        client.send_socket_mode_response(SocketModeResponse(envelope_id=request.envelope_id))
        if request.type == "events_api" and request.payload["event"].get("user") not in (None, me):
            heard.put(request.payload["event"])

    socket = SocketModeClient(app_token=os.environ["SLACK_APP_TOKEN"], web_client=web)
    socket.socket_mode_request_listeners.append(hear)
    socket.connect()
    try:
        web.chat_postMessage(channel=group, text="ready", unfurl_links=False)
        answer(web, token, heard.get(timeout=30), group, person)
    finally:
        socket.close()


def answer(web: WebClient, token: str, event: dict, group: str, person: str) -> None:
    channel, ts = event["channel"], event["ts"]
    assert web.conversations_open(users=person)["channel"]["id"] == channel
    assert {channel, group} <= {found["id"] for page in web.users_conversations() for found in page["channels"]}
    name = web.users_info(user=event["user"])["user"]["profile"]["real_name"]
    draft = web.chat_postMessage(channel=channel, thread_ts=ts, text="...", unfurl_links=False)["ts"]
    web.chat_update(channel=channel, ts=draft, text=f"{name} said {event['text']}")
    assert web.conversations_history(channel=channel)["messages"][0]["latest_reply"] == draft
    assert [message["ts"] for message in web.conversations_replies(channel=channel, ts=ts)["messages"]] == [ts, draft]

    address = event["files"][0]["url_private_download"]
    with urllib.request.urlopen(urllib.request.Request(address, headers={"Authorization": f"Bearer {token}"})) as file:
        web.files_upload_v2(channel=channel, filename="copy.txt", content=file.read())


if __name__ == "__main__":
    main(*sys.argv[1:])
