"""A tool, a command and a hook. plugin.yaml must name each kind that is here."""

import random

from talaria_plugin import Json, serve, tool


@tool(text={"type": "string"})
def count_words(arguments: Json) -> str:
    """Count the words in a text."""
    return str(len(arguments["text"].split()))


@tool()
def command_roll(call: Json) -> str:
    return f"You rolled a {random.randint(1, 6)}."


@tool()
def hook_message(message: Json) -> Json:
    if "my password is" in message["text"].lower():
        return {"action": "block", "reason": "it holds a password"}
    return {"action": "pass"}


serve()
