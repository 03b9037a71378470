"""Has the official SDKs read the fake model server, and holds talaria's requests against their request types.

Run by check_sdks.sh, through a test that passes the server's URL and a file of the bodies that talaria sent.
"""

from __future__ import annotations

import collections.abc
import json
import os
import sys
import types
import typing
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import anthropic
import openai
import typing_extensions
from anthropic.types.message_create_params import MessageCreateParamsStreaming
from google import genai
from google.genai import errors as genai_errors
from google.genai import types as gemini
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

KEY = "not-a-key"


@dataclass
class Reply:
    end: str
    text: str
    #: The whole prompt, its cached part, and the output with its reasoning.
    usage: tuple[int, int, int]
    reasoning: str = ""
    calls: list[tuple[str, Any]] = field(default_factory=list)


class StreamFailed(Exception):
    """For a failure that an SDK hands over as an event."""


def openai_client(url: str) -> openai.OpenAI:
    return openai.OpenAI(base_url=url, api_key=KEY, max_retries=0, _strict_response_validation=True)


def read_chat(url: str, wish: str) -> Reply:
    messages: Any = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": wish}]
    with openai_client(url).chat.completions.stream(model="m", max_tokens=99, messages=messages) as stream:
        whole = stream.until_done().current_completion_snapshot
    choice, usage = whole.choices[0], whole.usage
    return Reply(
        choice.finish_reason, choice.message.content,
        (usage.prompt_tokens, usage.prompt_tokens_details.cached_tokens, usage.completion_tokens),
        getattr(choice.message, "reasoning_content", ""),
        [(call.function.name, json.loads(call.function.arguments)) for call in choice.message.tool_calls or []],
    )


def read_responses(url: str, wish: str) -> Reply:
    asked: Any = [{"role": "user", "content": wish}]
    with openai_client(url).responses.stream(model="m", max_output_tokens=99, store=False, input=asked) as stream:
        events = list(stream)
    whole = events[-1].response
    if whole.error:
        raise StreamFailed(whole.error.message)
    text, usage = "".join(event.delta for event in events if event.type == "response.output_text.delta"), whole.usage
    return Reply(
        whole.incomplete_details.reason if whole.incomplete_details else whole.status,
        text if text == whole.output_text else f"{text} in pieces, but {whole.output_text} whole",
        (usage.input_tokens, usage.input_tokens_details.cached_tokens, usage.output_tokens),
        "".join(item.summary[0].text for item in whole.output if item.type == "reasoning" and item.encrypted_content),
        [(item.name, json.loads(item.arguments)) for item in whole.output if item.type == "function_call"],
    )


def read_messages(url: str, wish: str) -> Reply:
    client = anthropic.Anthropic(base_url=url.removesuffix("/v1"), api_key=KEY, max_retries=0,
                                 _strict_response_validation=True)
    messages: Any = [{"role": "user", "content": [{"type": "text", "text": wish}]}]
    with client.messages.stream(model="m", max_tokens=99, messages=messages) as stream:
        whole = stream.get_final_message()
    usage, cached = whole.usage, whole.usage.cache_read_input_tokens
    return Reply(
        whole.stop_reason, "".join(block.text for block in whole.content if block.type == "text"),
        (usage.input_tokens + cached + usage.cache_creation_input_tokens, cached, usage.output_tokens),
        "".join(block.thinking for block in whole.content if block.type == "thinking" and block.signature),
        [(block.name, block.input) for block in whole.content if block.type == "tool_use"],
    )


def read_gemini(url: str, wish: str) -> Reply:
    options = gemini.HttpOptions(base_url=url.removesuffix("/v1"), retry_options=gemini.HttpRetryOptions(attempts=1))
    config = gemini.GenerateContentConfig(max_output_tokens=99, automatic_function_calling={"disable": True})
    with genai.Client(api_key=KEY, vertexai=False, http_options=options) as client:
        chunks = list(client.models.generate_content_stream(model="m", contents=wish, config=config))
    parts, usage = [part for chunk in chunks for part in chunk.candidates[0].content.parts], chunks[-1].usage_metadata
    is_signed = any(part.thought_signature for part in parts)
    return Reply(
        chunks[-1].candidates[0].finish_reason.name, "".join(part.text or "" for part in parts if not part.thought),
        (usage.prompt_token_count, usage.cached_content_token_count,
         usage.candidates_token_count + usage.thoughts_token_count),
        "".join(part.text for part in parts if part.thought and is_signed),
        [(part.function_call.name, part.function_call.args) for part in parts if part.function_call],
    )


@cache
def fields_of(kind: Any) -> dict[str, Any]:
    return typing_extensions.get_type_hints(kind, include_extras=True)


def misfits(value: Any, kind: Any, path: str = "body") -> list[str]:
    """Where a JSON value departs from a type. The SDKs themselves let unknown keys and wrong types through."""
    origin, inner = typing.get_origin(kind), typing.get_args(kind)
    if origin in (typing_extensions.Required, typing_extensions.NotRequired, typing.Annotated):
        return misfits(value, inner[0], path)
    if origin in (typing.Union, types.UnionType):
        return min((misfits(value, choice, path) for choice in inner), key=len)
    if typing_extensions.is_typeddict(kind) and isinstance(value, dict):
        fields = fields_of(kind)
        required = [key for key, hint in fields.items() if typing.get_origin(hint) is typing_extensions.Required]
        found = [f"{path}.{key} is missing" for key in required if key not in value]
        for key, item in value.items():
            found += misfits(item, fields[key], f"{path}.{key}") if key in fields else [f"{path}.{key} is unknown"]
        return found
    if origin in (list, collections.abc.Iterable, collections.abc.Sequence) and isinstance(value, list):
        return [misfit for at, item in enumerate(value) for misfit in misfits(item, inner[0], f"{path}[{at}]")]
    if origin is dict and isinstance(value, dict):
        return [misfit for key, item in value.items() for misfit in misfits(item, inner[1], f"{path}.{key}")]
    if origin in (typing.Literal, typing_extensions.Literal):
        fits = any(value == choice and type(value) is type(choice) for choice in inner)
    else:
        fits = kind in (object, Any) or type(value) is kind or (kind is float and type(value) is int)
    # Counted often, so that of a union's choices the one of the right shape is reported.
    return [] if fits else [f"{path} cannot be {value!r:.60}"] * 10


def gemini_misfits(body: dict[str, Any]) -> list[str]:
    """The SDK has no type for a whole body, but one for each of its fields, and those forbid unknown keys."""
    kinds = {"contents": gemini.Content, "systemInstruction": gemini.Content, "tools": gemini.Tool,
             "generationConfig": gemini.GenerationConfig}
    found = [f"body.{key} is unknown" for key in body if key not in kinds]
    for key in kinds.keys() & body.keys():
        for item in body[key] if isinstance(body[key], list) else [body[key]]:
            try:
                # An unknown member of an enum only draws a warning.
                with warnings.catch_warnings():
                    warnings.simplefilter("error")
                    kinds[key].model_validate_json(json.dumps(item), strict=True)
            except (ValueError, Warning) as error:
                found.append(f"body.{key}: {error}")
    return found


@dataclass
class Format:
    read: Callable[[str, str], Reply]
    misfits: Callable[[dict[str, Any]], list[str]]
    #: Its words for an ending with calls, by length and by a filter.
    ends: tuple[str, str, str]
    #: For each of TROUBLES.
    statuses: tuple[int, ...]


TROUBLES = ("bad key", "no credit", "rate limit", "overloaded", "overflow", "invalid")
FORMATS = {
    "custom": Format(read_chat, lambda body: misfits(body, CompletionCreateParamsStreaming),
                     ("tool_calls", "length", "content_filter"), (401, 429, 429, 503, 400, 400)),
    "openai": Format(read_responses, lambda body: misfits(body, ResponseCreateParamsStreaming),
                     ("completed", "max_output_tokens", "content_filter"), (401, 429, 429, 503, 400, 400)),
    "anthropic": Format(read_messages, lambda body: misfits(body, MessageCreateParamsStreaming),
                        ("tool_use", "max_tokens", "refusal"), (401, 400, 429, 529, 400, 400)),
    "gemini": Format(read_gemini, gemini_misfits, ("STOP", "MAX_TOKENS", "SAFETY"), (400, 429, 429, 503, 400, 400)),
}


def outcome(wire: Format, url: str, wish: str) -> Reply | int | str:
    try:
        return wire.read(url, wish)
    except (openai.APIError, anthropic.APIError, genai_errors.APIError, StreamFailed) as error:
        if wish == "broken":
            return "overloaded" if "overloaded" in str(error).lower() else repr(error)
        return getattr(error, "status_code", None) or getattr(error, "code", repr(error))


def stream_faults(wire: Format, url: str) -> Iterator[str]:
    expected = {
        "full": Reply(wire.ends[0], "Hello, 世界", (1200, 900, 75), "plan", [("memory", {"content": "茶"}), ("clock", {})]),
        "length": Reply(wire.ends[1], "Hel", (10, 0, 2)),
        "filtered": Reply(wire.ends[2], "Hel", (10, 0, 2)),
        "broken": "overloaded",
        **dict(zip(TROUBLES, wire.statuses, strict=True)),
    }
    for wish, wanted in expected.items():
        if (found := outcome(wire, url, wish)) != wanted:
            yield f"{wish}: read {found}, not {wanted}"


def request_faults(wire: Format, bodies: list[dict[str, Any]]) -> Iterator[str]:
    yield from dict.fromkeys(misfit for body in bodies for misfit in wire.misfits(body))
    spoiled = json.loads(json.dumps(bodies[0]).replace('"role":', '"stray": 1, "role":'))
    if not wire.misfits(spoiled):
        yield "the check itself is broken: it lets an unknown field through"


def main(url: str, requests_file: str) -> int:
    os.environ["NO_PROXY"] = os.environ["no_proxy"] = "127.0.0.1"
    requests, failed = json.loads(Path(requests_file).read_text(encoding="utf-8")), False
    print(", ".join(f"{name} {version(name)}" for name in ("openai", "anthropic", "google-genai")))
    for provider, wire in FORMATS.items():
        bodies = [request["body"] for request in requests if request["provider"] == provider]
        faults = [*stream_faults(wire, url), *request_faults(wire, bodies)]
        print(f"{provider}: {len(bodies)} requests, {len(faults)} faults", *faults, sep="\n  ")
        failed |= bool(faults)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
