"""The agent's tools as functions, under the module name and in the shapes that skills written for Hermes expect."""

from __future__ import annotations

import json
import linecache
import os
import re
import shlex
import sys
import threading
import time
import traceback
import types
from typing import Any, BinaryIO, Callable, Dict

__all__ = ["terminal", "read_file", "write_file", "patch", "search_files", "web_search", "web_extract"]
__all__ += ["json_parse", "shell_quote", "retry"]

Result = Dict[str, Any]

# With its mark, a piece stays under the 512 bytes that every system writes to a pipe in one go.
_PIECE = 460
_one_at_a_time = threading.Lock()
_mark: str
_requests: int
_replies: BinaryIO


def _call(tool: str, arguments: dict[str, Any]) -> Result:
    given = {name: value for name, value in arguments.items() if value is not None}
    request = json.dumps({"name": tool, "arguments": given}, default=os.fspath)
    with _one_at_a_time:
        for piece in [request[at : at + _PIECE] for at in range(0, len(request), _PIECE)] + [""]:
            os.write(_requests, f"\n{_mark}{piece}\n".encode())
        reply = json.loads(_replies.readline())
    if reply["is_error"]:
        return {"output": "", "error": reply["text"], "success": False, "status": "error"}
    return {"output": reply["text"], "error": None, "success": True, "status": "ok"}


def __getattr__(tool: str) -> Callable[..., Result]:
    """Any tool that has no function below, with its arguments by name."""
    if tool.startswith("_"):
        raise AttributeError(tool)
    return lambda **arguments: _call(tool, arguments)


def terminal(command: str, timeout: float | None = None, workdir: str | None = None, **more: Any) -> Result:
    result = _call("terminal", {"command": command, "timeout": timeout, "workdir": workdir, **more})
    text = result["output"]
    ends = list(re.finditer(r"^\[(?:exit code (\d+)|running|killed.*|lost: .*)\]$", text, re.M))
    if not ends:
        return {**result, "exit_code": -1}
    end = ends[-1]
    result["output"] = text[: end.start()].rstrip("\n")
    if end[1] is None:
        return {**result, "exit_code": -1, "error": text[end.start() :], "success": False, "status": "error"}
    return {**result, "exit_code": int(end[1])}


def read_file(path: str, offset: int | None = None, limit: int | None = None, **more: Any) -> Result:
    result = _call("read_file", {"path": path, "offset": offset, "limit": limit, **more})
    lines = re.findall(r"^\d+\|.*", result["output"], re.M)
    rest = re.search(r"^\[Lines \d+-\d+ of (\d+)\.", result["output"], re.M)
    total = rest[1] if rest else lines[-1].partition("|")[0] if lines else 0
    return {**result, "content": "\n".join(lines), "total_lines": int(total), "truncated": bool(rest)}


def write_file(path: str, content: str, **more: Any) -> Result:
    return _call("write_file", {"path": path, "content": content, **more})


def patch(
    path: str | None = None,
    old_string: str | None = None,
    new_string: str | None = None,
    replace_all: bool = False,
    **more: Any,
) -> Result:
    change = {"old_string": old_string, "new_string": new_string, "replace_all": replace_all}
    return _call("patch", {"path": path, **change, **more})


def search_files(
    pattern: str,
    target: str = "content",
    path: str | None = None,
    file_glob: str | None = None,
    limit: int | None = None,
    **more: Any,
) -> Result:
    where = {"target": target, "path": path, "file_glob": file_glob, "limit": limit}
    result = _call("search_files", {"pattern": pattern, **where, **more})
    remarks = ("No matches. ", "The answer has only ", "[There is more. ")
    lines = [line for line in result["output"].split("\n") if line and not line.startswith(remarks)]
    result["truncated"] = "\n[There is more. " in result["output"]
    if target != "content" or more.get("output_mode", "content") != "content":
        return {**result, "matches": lines, "files": lines, "total_count": len(lines)}
    found = filter(None, (re.match(r"(.+?):(\d+):(.*)", line) for line in lines))
    matches = [{"path": match[1], "line": int(match[2]), "content": match[3]} for match in found]
    return {**result, "matches": matches, "total_count": len(matches)}


def web_search(query: str, limit: int | None = None, **more: Any) -> Result:
    result = _call("web_search", {"query": query, "limit": limit, **more})
    hits = re.findall(r"^(.*)\n(\w+://\S+)\n(.*)\n?\n?", _without_label(result), re.M)
    return {**result, "data": {"web": [{"title": title, "url": url, "description": text} for title, url, text in hits]}}


def web_extract(urls: list[str] | str, char_limit: int | None = None, **more: Any) -> Result:
    urls = [urls] if isinstance(urls, str) else list(urls)
    result = _call("web_extract", {"urls": urls, "char_limit": char_limit, **more})
    parts = re.split(r"\n\n---\n\n(?=Source: \S+\n\n|Could not read )", _without_label(result))
    if result["error"] is None and len(parts) != len(urls):
        # A page holds what looks like the start of another, so they are told apart by reading them one at a time.
        if len(urls) > 1:
            return {**result, "results": [web_extract(url, char_limit)["results"][0] for url in urls]}
        parts = [_without_label(result)]
    if result["error"] is not None:
        parts = [result["error"]] * len(urls)
    return {**result, "results": [_page(url, part) for url, part in zip(urls, parts)]}


def _page(url: str, text: str) -> Result:
    if not text.startswith("Source: "):
        return {"url": url, "title": "", "content": "", "error": text}
    content = text.partition("\n\n")[2]
    heading = re.search(r"^#+ (.*)", content, re.M)
    return {"url": url, "title": heading[1] if heading else "", "content": content, "error": None}


def _without_label(result: Result) -> str:
    return result["output"].partition("\n")[2]


def json_parse(text: str) -> Any:
    return json.loads(text, strict=False)


def shell_quote(text: str) -> str:
    return shlex.quote(text)


def retry(fn: Callable[[], Any], max_attempts: int = 3, delay: float = 2) -> Any:
    for attempt in range(max_attempts - 1):
        try:
            return fn()
        except Exception:
            time.sleep(delay * 2**attempt)
    return fn()


def _run(mark: str, code: str) -> None:
    """Keeps the process's input and output for calls, out of the script's way, and runs the script as __main__."""
    global _mark, _requests, _replies
    _mark, _requests, _replies = mark, os.dup(1), os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    name = "<script>"
    linecache.cache[name] = (len(code), None, code.splitlines(True), name)
    script = types.ModuleType("__main__")
    vars(script).update(json_parse=json_parse, shell_quote=shell_quote, retry=retry)
    sys.modules["__boot__"], sys.modules["__main__"] = sys.modules["__main__"], script
    try:
        exec(compile(code, name, "exec"), vars(script))
    except Exception as error:
        traceback.print_exception(type(error), error, error.__traceback__.tb_next)
        sys.exit(1)
