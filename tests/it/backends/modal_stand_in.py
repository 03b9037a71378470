"""As much of the `modal` package as talaria uses. Sandboxes and volumes are files and folders beside this one."""

from __future__ import annotations

import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import IO

HERE = Path(__file__).parent


class exception:
    class NotFoundError(Exception): ...

    class AlreadyExistsError(Exception): ...


class App:
    @staticmethod
    def lookup(name: str, *, create_if_missing: bool = False) -> App:
        if (HERE / "down").exists():
            raise ConnectionError("Modal is down")
        assert os.environ["MODAL_TOKEN_ID"] == "ak-stand-in-id"
        assert os.environ["MODAL_TOKEN_SECRET"] == "as-stand-in-secret"
        assert create_if_missing
        return App()


class Image:
    @staticmethod
    def from_registry(tag: str) -> Image:
        return Image()


class Volume:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @staticmethod
    def from_name(name: str, *, create_if_missing: bool = False) -> Volume:
        assert create_if_missing and len(name) < 64
        folder = HERE / "volumes" / name
        folder.mkdir(parents=True, exist_ok=True)
        return Volume(folder)


class Sandbox:
    def __init__(self, mounts: dict[str, str]) -> None:
        self.mounts = mounts

    @staticmethod
    def create(
        *args: str, app: App, name: str, image: Image, volumes: dict[str, Volume], timeout: int, idle_timeout: int
    ) -> Sandbox:
        assert idle_timeout <= timeout <= 24 * 60 * 60
        mounts = {path: str(volume.folder) for path, volume in volumes.items()}
        (HERE / "sandboxes").mkdir(exist_ok=True)
        try:
            # A link is made whole or not at all.
            (HERE / "sandboxes" / name).symlink_to(json.dumps(mounts))
        except FileExistsError:
            raise exception.AlreadyExistsError(name) from None
        return Sandbox(mounts)

    @staticmethod
    def from_name(app_name: str, name: str) -> Sandbox:
        try:
            return Sandbox(json.loads(os.readlink(HERE / "sandboxes" / name)))
        except FileNotFoundError:
            raise exception.NotFoundError(name) from None

    def exec(self, *args: str, env: dict[str, str], text: bool = True) -> ContainerProcess:
        assert not text
        pipe = subprocess.PIPE
        environment = {"PATH": "/usr/bin:/bin", "HOME": self.mounts[env["HOME"]]}
        return ContainerProcess(subprocess.Popen(args, env=environment, stdin=pipe, stdout=pipe, stderr=pipe))


class ContainerProcess:
    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin and process.stdout and process.stderr
        self.stdin = StreamWriter(process.stdin)
        self.stdout = chunks(process.stdout)
        self.stderr = chunks(process.stderr)


def chunks(stream: IO[bytes]) -> Iterator[bytes]:
    while chunk := os.read(stream.fileno(), 1 << 16):
        yield chunk


class StreamWriter:
    """Like the real one, it sends nothing before `drain`."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.stream = stream
        self.buffer = b""
        self.is_at_end = False

    def write(self, data: bytes) -> None:
        self.buffer += data
        assert len(self.buffer) <= 2 * 1024 * 1024

    def write_eof(self) -> None:
        self.is_at_end = True

    def drain(self) -> None:
        self.stream.write(self.buffer)
        self.stream.flush()
        self.buffer = b""
        if self.is_at_end:
            self.stream.close()
