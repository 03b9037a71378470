"""A bot on lark-oapi, for the stand-in. It answers a file, hears a press and a recall, and ends.

Arguments: the stand-in's address, and a file in which to write its own once it is ready.
"""

import http.server
import io
import json
import os
import pathlib
import sys
import threading
from typing import Any

import lark_oapi as lark
from lark_oapi.api.application.v6 import ListScopeRequest
from lark_oapi.api.im import v1 as im

DOMAIN, ADDRESS = sys.argv[1], pathlib.Path(sys.argv[2])
APP, SECRET = os.environ["FEISHU_APP_ID"], os.environ["FEISHU_APP_SECRET"]
client = lark.Client.builder().app_id(APP).app_secret(SECRET).domain(DOMAIN).build()


def built(kind: Any, **fields: Any) -> Any:
    builder = kind.builder()
    for name, value in fields.items():
        getattr(builder, name)(value)
    return builder.build()


def card(text: str) -> str:
    behaviors = [{"type": "callback", "value": {"say": "yes"}}]
    button = {"tag": "button", "text": {"tag": "plain_text", "content": "Yes"}, "behaviors": behaviors}
    row = {"tag": "column_set", "columns": [{"tag": "column", "elements": [button]}]}
    elements = [{"tag": "markdown", "content": text}, row]
    return json.dumps({"schema": "2.0", "config": {"update_multi": True}, "body": {"elements": elements}})


def answer(data: im.P2ImMessageReceiveV1) -> None:
    api, asked, key = client.im.v1, data.event.message.message_id, json.loads(data.event.message.content)["file_key"]
    assert client.application.v6.scope.list(built(ListScopeRequest)).data.scopes[0].grant_status == 1
    sender = api.message.get(built(im.GetMessageRequest, message_id=asked, with_sender_name="true")).data.items[0].sender
    file = api.message_resource.get(built(im.GetMessageResourceRequest, message_id=asked, file_key=key, type="file"))
    content = file.file.read()

    body = built(im.ReplyMessageRequestBody, msg_type="interactive", content=card("…"), uuid="one")
    sent = api.message.reply(built(im.ReplyMessageRequest, message_id=asked, request_body=body)).data.message_id
    body = built(im.PatchMessageRequestBody, content=card(f"{sender.sender_name} sent {content.decode()}"))
    assert api.message.patch(built(im.PatchMessageRequest, message_id=sent, request_body=body)).success()

    copy = io.BytesIO(content)
    copy.name = "copy.txt"
    body = built(im.CreateFileRequestBody, file_type="stream", file_name="copy.txt", file=copy)
    stored = json.dumps({"file_key": api.file.create(built(im.CreateFileRequest, request_body=body)).data.file_key})
    body = built(im.CreateMessageRequestBody, receive_id=sender.id, msg_type="file", content=stored)
    assert api.message.create(built(im.CreateMessageRequest, receive_id_type="open_id", request_body=body)).success()


def end(data: im.P2ImMessageRecalledV1) -> None:
    print("recalled in", data.event.chat_id, flush=True)
    threading.Timer(0.2, os._exit, [0]).start()


keys = os.getenv("FEISHU_ENCRYPT_KEY", ""), os.getenv("FEISHU_VERIFICATION_TOKEN", "")
events = (
    lark.EventDispatcherHandler.builder(*keys)
    .register_p2_im_message_receive_v1(answer)
    .register_p2_card_action_trigger(lambda data: print("pressed", data.event.action.value["say"]) or {})
    .register_p2_im_message_recalled_v1(end)
    .build()
)


class Webhook(http.server.BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = lark.RawRequest()
        request.uri, request.headers = self.path, {name.title(): value for name, value in self.headers.items()}
        request.body = self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(events.do(request).status_code)
        self.end_headers()


deadline = threading.Timer(40, os._exit, [1])
deadline.daemon = True
deadline.start()
if os.getenv("FEISHU_CONNECTION_MODE") == "webhook":
    server = http.server.HTTPServer(("127.0.0.1", 0), Webhook)
    ADDRESS.write_text(f"http://127.0.0.1:{server.server_port}")
    server.serve_forever()
else:
    ADDRESS.write_text("none")
    lark.ws.Client(APP, SECRET, event_handler=events, domain=DOMAIN, auto_reconnect=False).start()
