"""Masks personal data in each model request.

A value always gets the same placeholder, also after a restart. So the model can tell two people apart, and each
request still extends the one before, which is what the provider's cache needs.
"""

import functools
import hmac
import os
import re
import tempfile
from pathlib import Path
from typing import Any

from talaria_plugin import Json, serve, tool

# Lookarounds and not \b, since Chinese is written without spaces and its characters count as letters.
PERSONAL = re.compile(
    r"""(?P<email> (?<![\w.+-]) [\w.+-]{1,64} @ [\w-]{1,63} (?:\.[\w-]{1,63}){0,8} \.[a-z]{2,24} )
    | (?<![\w+]) (?:
        (?P<id> \d{3}-\d{2}-\d{4} | [1-9]\d{5}(?:19|20)\d{9}[\dx] )
      | (?P<card> [2-6]\d{3} (?:[ -]?\d){9,15} )
      | (?P<phone> \+\d (?:[ ()-]{0,2}\d){7,14} | 1[3-9]\d{9} | (?:\(\d{3}\)[ ]?|\d{3}[-.]) \d{3}[-.]\d{4} )
    ) (?!\w)""",
    re.VERBOSE | re.ASCII | re.IGNORECASE,
)


def load_key() -> bytes:
    """Without a secret key, a phone number could be found from its placeholder by trying them all."""
    path = Path.home() / "key"
    if not path.exists():
        with tempfile.NamedTemporaryFile(dir=path.parent, buffering=0) as draft:
            draft.write(os.urandom(32))
            try:
                os.link(draft.name, path)
            except FileExistsError:
                pass  # `talaria chat` runs a second copy, which was quicker.
    return path.read_bytes()


KEY = load_key()


def has_card_checksum(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    return sum(sum(divmod(digit * (1 + place % 2), 10)) for place, digit in enumerate(digits)) % 10 == 0


def placeholder(found: re.Match[str]) -> str:
    value, kind = found.group(), found.lastgroup
    if kind == "card" and not has_card_checksum(value):
        # What follows a card's number, such as the month of its expiry, may have been taken for part of it.
        head, space, tail = value.rpartition(" ")
        return PERSONAL.sub(placeholder, head) + space + tail
    plain = value.lower() if kind == "email" else re.sub(r"\W", "", value.lower())
    return f"[{kind}-{hmac.digest(KEY, plain.encode(), 'sha256').hex()[:6]}]"


@functools.lru_cache(maxsize=4096)
def mask_text(text: str) -> str:
    return PERSONAL.sub(placeholder, text)


def mask(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: mask(item) for key, item in value.items()}
    if isinstance(value, list):
        return [mask(item) for item in value]
    return mask_text(value) if isinstance(value, str) else value


@tool()
def hook_before_model(request: Json) -> Json:
    plain = {"system": request["system"], "messages": request["messages"]}
    masked = mask(plain)
    if masked == plain:
        return {"action": "pass"}
    return {"action": "rewrite", "reason": "personal data is masked", **masked}


serve()
