"""Joins its standard streams to a shell in a named Modal sandbox, which it creates if none is running."""

import os
import sys
import threading
from collections.abc import Iterable
from typing import BinaryIO

import modal

APP = "talaria"
# On a volume, which is all that outlives a sandbox.
HOME = "/workspace"
LONGEST_LIFE = 24 * 60 * 60


def sandbox_named(name: str, image: str, idle_seconds: int) -> modal.Sandbox:
    app = modal.App.lookup(APP, create_if_missing=True)
    try:
        return modal.Sandbox.from_name(APP, name)
    except modal.exception.NotFoundError:
        pass
    try:
        return modal.Sandbox.create(
            "sleep",
            str(LONGEST_LIFE),
            app=app,
            name=name,
            image=modal.Image.from_registry(image),
            volumes={HOME: modal.Volume.from_name(name, create_if_missing=True)},
            timeout=LONGEST_LIFE,
            idle_timeout=idle_seconds,
        )
    except modal.exception.AlreadyExistsError:
        # Another call was quicker.
        return modal.Sandbox.from_name(APP, name)


def copy(chunks: Iterable[bytes], stream: BinaryIO) -> None:
    for chunk in chunks:
        stream.write(chunk)
        stream.flush()


def main(name: str, image: str, idle_seconds: str, boot: str) -> None:
    sandbox = sandbox_named(name, image, int(idle_seconds))
    shell = sandbox.exec("sh", "-c", boot, env={"HOME": HOME}, text=False)

    def feed() -> None:
        while chunk := os.read(0, 1 << 18):
            shell.stdin.write(chunk)
            shell.stdin.drain()
        shell.stdin.write_eof()
        shell.stdin.drain()

    feeder = threading.Thread(target=feed, daemon=True)
    remarks = threading.Thread(target=copy, args=(shell.stderr, sys.stderr.buffer), daemon=True)
    feeder.start()
    remarks.start()
    try:
        copy(shell.stdout, sys.stdout.buffer)
    except BrokenPipeError:
        # The daemon has died. The end of input must still arrive, since it kills the command.
        feeder.join()
    remarks.join(timeout=5)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except Exception as error:
        sys.exit(f"{type(error).__name__}: {error}")
