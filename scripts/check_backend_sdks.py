"""Run by the test `backends::sdks`: each SDK must work against its stand-in, and our requests must fit its types."""

import base64
import importlib
import inspect
import json
import os
import runpy
import subprocess
import sys
from datetime import timedelta
from importlib.metadata import version
from pathlib import Path
from typing import Any

Json = dict[str, Any]
NAME = "talaria-sdk"
SCRIPT = "cat; echo remark >&2; exit 3"


def stay_on_loopback(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "socket.getaddrinfo" and arguments[0] not in ("127.0.0.1", b"127.0.0.1"):
        raise RuntimeError(f"an SDK looked up {arguments[0]!r}")
    if event == "socket.connect" and arguments[1][0] != "127.0.0.1":
        raise RuntimeError(f"an SDK connected to {arguments[1]!r}")


def check_daytona(stand_in: Json) -> None:
    url = stand_in["url"]
    os.environ.update(DAYTONA_V2_API_URL=url, DAYTONA_V0_API_URL=url, DAYTONA_SANDBOX_EVENTS="false")
    from daytona import Daytona, DaytonaConfig

    sandbox = Daytona(DaytonaConfig(api_key=stand_in["key"])).v2.create("python:3.13", name=NAME, persistent=True)
    sandbox.update_lifecycle_policy(timeout_seconds=300, on_timeout="stop")
    sandbox.start()
    process = sandbox.process.start(argv=["sh", "-c", SCRIPT], stdin="open")
    process.write_stdin(b"\xfftea")
    process.close_stdin()
    assert process.wait().exit_code == 3
    page = process.logs(encoding="base64")
    assert page.eof
    assert {frame.channel: base64.b64decode(frame.data) for frame in page.items} == {
        "stdout": b"\xfftea",
        "stderr": b"remark\n",
    }

    types = {
        "sandboxes": ("api", "create_sandbox_request", "body"),
        "lifecycle-policy": ("api", "update_sandbox_lifecycle_policy_request", "body"),
        "access-token": ("api", "mint_sandbox_access_token_request", "body"),
        "processes": ("toolbox", "create_process_request", "body"),
        "stdin": ("toolbox", "stdin_request", "body"),
        "logs": ("toolbox", "logs_query", "query"),
    }
    for request in stand_in["requests"]:
        if (action := request["path"].rsplit("/", 1)[1]) not in types:
            assert not request["body"] and not request["query"], request
            continue
        package, module, part = types[action]
        models = importlib.import_module(f"daytona.v2._gen.{package}.models.{module}")
        assert_fits(getattr(models, module.title().replace("_", "")).model_validate(request[part]), request[part])


def assert_fits(model: Any, sent: Json) -> None:
    """These types take any key and any word, so look at what each became."""
    names = {field.alias or name: name for name, field in type(model).model_fields.items()}
    for key, value in sent.items():
        parsed = getattr(model, names[key])
        if hasattr(type(parsed), "model_fields"):
            assert_fits(parsed, value)
        else:
            assert parsed == value, (key, parsed, value)


def check_vercel(stand_in: Json) -> None:
    from vercel.api import session
    from vercel.sandbox import sync
    from vercel.sandbox._internal import api_client as api
    from vercel.sandbox._internal.options import SandboxCredentials, SyncSandboxServiceOptions

    credentials = SandboxCredentials(token=stand_in["key"], team_id="team_stand_in", project_id="prj_stand_in")
    options = SyncSandboxServiceOptions(base_url=stand_in["url"], credentials_factory=lambda: credentials)
    with session(service_options=[options]):
        sandbox, is_new = sync.get_or_create_sandbox(name=NAME, persistent=True)
        assert is_new
        sandbox.extend_execution_time_limit(60)
        process = sandbox.create_process("sh", ["-c", SCRIPT], stdin=subprocess.PIPE)
        assert process.communicate("茶") == ("茶", "remark\n")
        assert process.wait() == 3

    for request in stand_in["requests"]:
        action, body, query = request["path"].rsplit("/", 1)[1], request["body"], request["query"]
        assert query.pop("teamId") == credentials.team_id
        theirs: Any
        if action == "sandboxes":
            theirs = api._CreateSandboxRequest(
                project_id=credentials.project_id,
                name=body["name"],
                image="python",
                timeout=timedelta(minutes=5),
                persistent=True,
                keep_last_snapshots=sync.SnapshotRetention(count=1),
            )
        elif action == "extend-timeout":
            theirs = api._ExtendTimeoutRequest(duration=timedelta(minutes=1))
        elif action == "cmd":
            theirs = api._RunCommandRequest(command="sh", args=body["args"], attach_stdin=True)
        elif action.startswith("talaria-"):
            theirs = api._GetSandboxRequest(project_id=credentials.project_id, resume=True)
        else:
            # The SDK has no type for input, but has just sent these keys to the same stand-in.
            assert not query and set(body or {}) <= {"data", "offset", "close"}, request
            continue
        assert (body or query) == theirs.to_api_dict(), (request, theirs.to_api_dict())


def check_modal() -> None:
    """mypy has checked the child's calls. Here, the stand-in may offer nothing that the package does not."""
    import modal
    from modal.io_streams import StreamWriter

    stand_in = runpy.run_path(str(Path(__file__).parent.parent / "tests/it/backends/modal_stand_in.py"))
    for real in (modal.App, modal.Image, modal.Volume, modal.Sandbox, StreamWriter, modal.exception):
        ours = stand_in[real.__name__.removeprefix("modal.")]
        for name in (name for name in vars(ours) if not name.startswith("_")):
            theirs = getattr(real, name)
            if inspect.isfunction(getattr(ours, name)):
                parameters = inspect.signature(theirs).parameters
                for key, parameter in inspect.signature(getattr(ours, name)).parameters.items():
                    assert key == "self" or parameters[key].kind == parameter.kind, (real, name, key)


def main(file: str) -> None:
    sys.addaudithook(stay_on_loopback)
    stand_ins = json.loads(Path(file).read_text())
    check_daytona(stand_ins["daytona"])
    check_vercel(stand_ins["vercel"])
    check_modal()
    print("agreed:", ", ".join(f"{name} {version(name)}" for name in ("daytona", "vercel-sandbox", "modal")))


if __name__ == "__main__":
    main(sys.argv[1])
