"""A qq-botpy bot that says what it is sent. Arguments: the stand-in's address, the AppID and the secret."""

import sys

import aiohttp
import botpy

url, app_id, secret = sys.argv[1:]
botpy.http.Route.SCHEME, botpy.http.Route.DOMAIN = url.split("://")

# The SDK has the token's address written in.
post = aiohttp.ClientSession.post
aiohttp.ClientSession.post = lambda session, **given: post(
    session, **{**given, "url": given["url"].replace("https://bots.qq.com", url)}
)


class Bot(botpy.Client):
    async def on_c2c_message_create(self, message):
        await message.reply(content=f"{message.author.user_openid} said {message.content}")

    async def on_group_at_message_create(self, message):
        text = f"**{message.author.member_openid}** said {message.content.strip()}"
        await message.reply(msg_type=2, markdown={"content": text})


Bot(botpy.Intents(public_messages=True), timeout=60, bot_log=None, log_level=30).run(appid=app_id, secret=secret)
