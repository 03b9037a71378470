"""A discord.py bot that says what it is sent. Arguments: the stand-in's address and the token."""

import io
import sys

import discord
import yarl

url, token = sys.argv[1:]
discord.http.Route.BASE = f"{url}/api/v10"
discord.gateway.DiscordWebSocket.DEFAULT_GATEWAY = yarl.URL(url.replace("http", "ws") + "/socket")
intents = discord.Intents.default()
intents.message_content = True
client = discord.Client(intents=intents)


@client.event
async def on_message(message):
    if message.author == client.user:
        return
    if message.attachments:
        file = discord.File(io.BytesIO(await message.attachments[0].read()), "copy.txt")
        await message.channel.send("a copy", file=file)
        return
    view = discord.ui.View().add_item(discord.ui.Button(label="Again", custom_id="again"))
    history = [old async for old in message.channel.history(after=discord.Object(1))]
    draft = await message.reply("thinking", view=view)
    await draft.edit(content=f"{message.author.display_name} said {message.clean_content}, number {history.index(message)}")


@client.event
async def on_interaction(interaction):
    await interaction.channel.send(f"{interaction.user.display_name} pressed {interaction.data['custom_id']}")


client.run(token, log_level="WARNING")
