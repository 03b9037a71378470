"""An editor, made of the official SDK. The test that runs it has scripted the model."""

import asyncio
import base64
import json
import sys
from pathlib import Path

import acp
from acp import schema

program, home = sys.argv[1:]


class Editor:
    def __init__(self):
        self.updates, self.raw, self.choice = [], [], None
        self.has_spoken = asyncio.Event()

    async def session_update(self, session_id, update, **_):
        self.updates.append(update)
        if update.session_update == "agent_message_chunk":
            self.has_spoken.set()

    async def request_permission(self, session_id, tool_call, options, **_):
        assert tool_call.tool_call_id == self.of("tool_call")[-1].tool_call_id
        assert "May I run todo" in tool_call.content[0].content.text
        if self.choice is None:
            await self.agent.cancel(session_id=session_id)
            return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))
        chosen = next(option.option_id for option in options if option.kind == self.choice)
        return schema.RequestPermissionResponse(outcome=schema.AllowedOutcome(outcome="selected", option_id=chosen))

    def of(self, kind):
        return [update for update in self.updates if update.session_update == kind]

    def text(self, kind="agent_message_chunk"):
        return "".join(update.content.text for update in self.of(kind))

    async def ask(self, session, text, *blocks):
        self.updates.clear()
        prompt = [schema.TextContentBlock(type="text", text=text), *blocks]
        return (await self.agent.prompt(session_id=session, prompt=prompt)).stop_reason

    def start(self):
        return acp.spawn_agent_process(self, program, "acp", env={"TALARIA_HOME": home}, observers=[self.observe])

    def observe(self, event):
        if event.message.get("method") == "session/update":
            self.raw.append(event.message["params"])

    def check_nothing_was_dropped(self):
        """The SDK skips what it cannot read, so each update must come back from it whole."""
        assert self.raw
        for params in self.raw:
            read = schema.SessionNotification.model_validate(params)
            assert json.loads(read.model_dump_json(by_alias=True, exclude_none=True)) == params, params


async def first_run(editor):
    agent = editor.agent
    able = (await agent.initialize(protocol_version=acp.PROTOCOL_VERSION)).agent_capabilities
    assert able.load_session and able.prompt_capabilities.image and able.prompt_capabilities.embedded_context
    session = (await agent.new_session(cwd="/project", mcp_servers=[])).session_id

    data = base64.b64encode(Path(home, "dot.png").read_bytes()).decode()
    picture = schema.ImageContentBlock(type="image", data=data, mime_type="image/png")
    contents = schema.TextResourceContents(uri="file:///project/main.rs", text="fn main() {}")
    source = schema.EmbeddedResourceContentBlock(type="resource", resource=contents)
    assert await editor.ask(session, "What is this?", picture, source) == "end_turn"
    assert editor.text() == "A **red** dot." and len(editor.of("agent_message_chunk")) == 2, editor.updates

    for editor.choice, status in [("allow_once", "completed"), ("reject_once", "failed")]:
        assert await editor.ask(session, "List") == "end_turn"
        [call], [*_, result] = editor.of("tool_call"), editor.of("tool_call_update")
        assert (result.tool_call_id, result.status) == (call.tool_call_id, status)
    editor.choice = None
    assert await editor.ask(session, "List") == "cancelled"
    assert [result.status for result in editor.of("tool_call_update")] == ["failed"]

    editor.has_spoken.clear()
    slow = asyncio.create_task(editor.ask(session, "Slow"))
    await editor.has_spoken.wait()
    await agent.cancel(session_id=session)
    assert await slow == "cancelled"

    other = (await agent.new_session(cwd="/project", mcp_servers=[])).session_id
    try:
        raise AssertionError(await editor.ask(other, "Fail"))
    except acp.RequestError as error:
        assert "MODEL_API_KEY" in str(error)
    await agent.close_session(session_id=other)
    return session


async def second_run(editor, session):
    await editor.agent.initialize(protocol_version=acp.PROTOCOL_VERSION)
    await editor.agent.load_session(session_id=session, cwd="/project", mcp_servers=[])
    assert "help" in [command.name for command in editor.of("available_commands_update")[0].available_commands]
    assert editor.text("user_message_chunk").startswith("What is this?")
    assert editor.text() == "A **red** dot.Looking.Empty.Denied, then.", editor.text()
    assert [result.status for result in editor.of("tool_call_update")] == ["completed", "failed", "failed"]
    assert await editor.ask(session, "Again") == "end_turn" and editor.text() == "Back."


async def main():
    editor = Editor()
    async with editor.start() as (editor.agent, _):
        session = await first_run(editor)
    editor.updates.clear()
    async with editor.start() as (editor.agent, _):
        await second_run(editor, session)
    editor.check_nothing_was_dropped()


asyncio.run(asyncio.wait_for(main(), 120))
