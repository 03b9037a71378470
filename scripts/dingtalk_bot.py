"""A bot on dingtalk-stream, for the stand-in at DINGTALK_OPENAPI_ENDPOINT. It answers one picture, and ends."""

import asyncio
import os
import urllib.request

import dingtalk_stream as sdk


class Client(sdk.DingTalkStreamClient):
    def get_host_ip(self) -> str:
        # The SDK's own opens a socket to a public address.
        return "127.0.0.1"

    async def background_task(self, frame: dict) -> None:
        await self.route_message(frame)
        await self.websocket.close()
        os._exit(0)


class Handler(sdk.ChatbotHandler):
    async def process(self, callback: sdk.CallbackMessage) -> tuple[int, str]:
        message = sdk.ChatbotMessage.from_dict(callback.data)
        content = urllib.request.urlopen(self.get_image_download_url(message.get_image_list()[0])).read().decode()
        text = f"**{message.sender_nick}** sent {content} in {message.conversation_title}"
        self.reply_markdown("Answer", text, message)

        card = sdk.AIMarkdownCardInstance(self.dingtalk_client, message)
        card.card_instance_id = card.create_and_deliver_card(card.card_template_id, {})
        card.ai_streaming("begun")
        card.ai_finish("begun, and ended")
        return sdk.AckMessage.STATUS_OK, "OK"


client = Client(sdk.Credential(os.environ["DINGTALK_CLIENT_ID"], os.environ["DINGTALK_CLIENT_SECRET"]))
client.register_callback_handler(sdk.ChatbotMessage.TOPIC, Handler())
loop = asyncio.new_event_loop()
loop.call_later(60, os._exit, 1)
loop.run_until_complete(client.start())
