"""Runs a command beside a scratch Synapse, and a service through which its tests act as people, with matrix-nio."""

import asyncio
import io
import json
import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import aiohttp
import nio
from aiohttp import web

PASSWORD = "a password for tests"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def start_synapse(home: Path, port: int) -> subprocess.Popen[bytes]:
    free = {"per_second": 100_000, "burst_count": 100_000}
    listener = {"port": port, "type": "http", "bind_addresses": ["127.0.0.1"], "resources": [{"names": ["client"]}]}
    (home / "log.json").write_text(json.dumps({"version": 1, "root": {"level": "ERROR"}}))
    config = {
        "server_name": "localhost",
        "report_stats": False,
        "listeners": [listener],
        "database": {"name": "sqlite3", "args": {"database": ":memory:"}},
        "log_config": str(home / "log.json"),
        "media_store_path": str(home / "media"),
        "signing_key_path": str(home / "key"),
        "macaroon_secret_key": "for tests",
        "trusted_key_servers": [],
        "federation_domain_whitelist": [],
        "presence": {"enabled": False},
        "enable_registration": True,
        "enable_registration_without_verification": True,
        "bcrypt_rounds": 4,
        **dict.fromkeys(["rc_message", "rc_registration", "rc_room_creation", "rc_joins_per_room"], free),
        "rc_login": dict.fromkeys(["address", "account", "failed_attempts"], free),
        "rc_joins": dict.fromkeys(["local", "remote"], free),
        "rc_invites": dict.fromkeys(["per_room", "per_user", "per_issuer"], free),
    }
    (home / "config.yaml").write_text(json.dumps(config))
    command = [sys.executable, "-m", "synapse.app.homeserver", "-c", str(home / "config.yaml")]
    subprocess.run([*command, "--generate-keys"], check=True, cwd=home)
    return subprocess.Popen(command, cwd=home)


async def until_up(synapse: subprocess.Popen[bytes], url: str) -> None:
    async with aiohttp.ClientSession() as session:
        while synapse.poll() is None:
            try:
                async with session.get(f"{url}/health"):
                    return
            except aiohttp.ClientError:
                await asyncio.sleep(0.2)
    sys.exit("Synapse did not start")


def checked(response: Any) -> Any:
    if isinstance(response, nio.ErrorResponse):
        raise web.HTTPBadRequest(text=str(response))
    return response


async def act(client: nio.AsyncClient, deed: str, given: dict[str, Any]) -> Any:
    room = given.get("room")
    match deed:
        case "register":
            checked(await client.register(given["user"], PASSWORD))
            checked(await client.set_displayname(given["name"]))
            return {"id": client.user_id, "token": client.access_token, "password": PASSWORD}
        case "create":
            return checked(await client.room_create(**given)).room_id
        case "join":
            checked(await client.join(room))
        case "invite":
            checked(await client.room_invite(room, given["user"]))
        case "send":
            return checked(await client.room_send(room, given["type"], given["content"])).event_id
        case "redact":
            checked(await client.room_redact(room, given["event"]))
        case "read":
            event = checked(await client.room_get_event(room, given["event"])).event
            if isinstance(event, (nio.BadEvent, nio.UnknownBadEvent)):
                raise web.HTTPBadRequest(text=f"a malformed event: {event}")
            return event.source
        case "upload":
            content = bytes(given["bytes"])
            stored, _ = await client.upload(io.BytesIO(content), "text/plain", filesize=len(content))
            return checked(stored).content_uri
        case "download":
            return list(checked(await client.download(given["url"])).body)
        case "logout":
            checked(await client.logout(all_devices=True))
        case _:
            raise web.HTTPNotFound()
    return None


async def serve_people(synapse_url: str, port: int) -> web.AppRunner:
    async def handle(request: web.Request) -> web.Response:
        asked = await request.json()
        client = nio.AsyncClient(synapse_url)
        if person := asked["as"]:
            client.user_id, client.access_token = person["id"], person["token"]
        try:
            return web.json_response(await act(client, request.match_info["deed"], asked["given"]))
        finally:
            await client.close()

    app = web.Application()
    app.router.add_post("/{deed}", handle)
    runner = web.AppRunner(app)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port).start()
    return runner


async def main(home: Path) -> int:
    port = free_port()
    synapse, url = start_synapse(home, port), f"http://127.0.0.1:{port}"
    try:
        await until_up(synapse, url)
        people_port = free_port()
        people = await serve_people(url, people_port)
        addresses = {"TALARIA_TEST_SYNAPSE": url, "TALARIA_TEST_MATRIX_PEOPLE": f"http://127.0.0.1:{people_port}"}
        command = await asyncio.create_subprocess_exec(*sys.argv[1:], env=os.environ | addresses)
        status = await command.wait()
        await people.cleanup()
        return status
    finally:
        synapse.terminate()
        synapse.wait()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(asyncio.run(main(Path(scratch))))
