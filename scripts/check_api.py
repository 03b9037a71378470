"""Chats with a running daemon through the official SDK, and validates its OpenAPI document and metrics.

tests/it/api/clients.rs runs it with the daemon's URL and a PNG in Base64, and scripts the model.
"""

import json
import os
import sys
import urllib.request
from collections.abc import Callable
from typing import Any

import openai
from jsonschema import Draft202012Validator
from openai.types import Model
from openai.types.chat import ChatCompletion, ChatCompletionChunk, ChatCompletionMessageParam
from openapi_spec_validator import validate
from prometheus_client.parser import text_string_to_metric_families

URL, PNG = sys.argv[1:]


def fetch(path: str) -> str:
    request = urllib.request.Request(URL + path, headers={"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"})
    with urllib.request.urlopen(request) as response:
        return response.read().decode()


def raises(kind: type[Exception], call: Callable[[], object]) -> None:
    try:
        call()
    except kind:
        return
    raise AssertionError(f"no {kind.__name__}")


def chat(client: openai.OpenAI) -> None:
    [model] = [Model.model_validate(model.to_dict()) for model in client.models.list()]
    assert client.models.retrieve(model.id).id == "default"

    history: list[ChatCompletionMessageParam] = [{"role": "user", "content": "greet"}]
    whole = ChatCompletion.model_validate(client.chat.completions.create(model=model.id, messages=history).to_dict())
    assert whole.choices[0].message.content == "Hello, 世界"
    assert (whole.usage.total_tokens, whole.usage.prompt_tokens_details.cached_tokens) == (1275, 900)

    history += [whole.choices[0].message, {"role": "user", "content": "greet"}]
    with client.chat.completions.stream(model=model.id, messages=history, stream_options={"include_usage": True}) as stream:
        for event in stream:
            if event.type == "chunk":
                ChatCompletionChunk.model_validate(event.chunk.to_dict())
        streamed = stream.get_final_completion()
    assert (streamed.choices[0].message.content, streamed.choices[0].finish_reason) == ("Hello, 世界", "stop")
    assert streamed.usage.completion_tokens == 75

    parts = [{"type": "text", "text": "look"}, {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PNG}"}}]
    history += [{"role": "assistant", "content": "Hello, 世界"}, {"role": "user", "content": parts}]
    chunks = client.chat.completions.create(model=model.id, messages=history, stream=True)
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks).startswith("re: look")


def fail(client: openai.OpenAI) -> None:
    breaking: dict[str, Any] = {"model": "default", "messages": [{"role": "user", "content": "break"}]}
    raises(openai.InternalServerError, lambda: client.chat.completions.create(**breaking))
    raises(openai.APIError, lambda: list(client.chat.completions.create(**breaking, stream=True)))
    raises(openai.NotFoundError, lambda: client.models.retrieve("other"))
    raises(openai.AuthenticationError, lambda: client.with_options(api_key="wrong").models.list())


def check_documents() -> None:
    document = json.loads(fetch("/openapi.json"))
    validate(document)

    def fitting(template: str, path: str) -> Any:
        schema = document["paths"][template]["get"]["responses"]["200"]["content"]["application/json"]["schema"]
        answer = json.loads(fetch(path))
        Draft202012Validator({**schema, "components": document["components"]}).validate(answer)
        return answer

    conversations = fitting("/v1/conversations", "/v1/conversations")["data"]
    assert len(conversations) == 3
    for conversation in conversations:
        assert fitting("/v1/conversations/{id}", f"/v1/conversations/{conversation['id']}")["events"]

    families = {family.name: family for family in text_string_to_metric_families(fetch("/metrics"))}
    assert families["talaria_turn_seconds"].type == "histogram"
    assert sum(sample.value for sample in families["talaria_messages"].samples) == 5


sdk = openai.OpenAI(base_url=f"{URL}/v1")
chat(sdk)
fail(sdk)
check_documents()
