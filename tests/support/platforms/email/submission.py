"""A submission server on three ports: in the clear, with STARTTLS, and within TLS.

Python's own parser reads each mail, and what a reader would see goes on a line of sent.jsonl.
A file named `refusal` is the reply to the next mail.
"""

import asyncio
import email
import email.policy
import json
import ssl
import sys
from html.parser import HTMLParser
from pathlib import Path

from aiosmtpd.smtp import SMTP, AuthResult, Envelope, LoginPassword, Session


class Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.text = ""
        self.code: list[str] = []
        self.is_code = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in ("img", "script", "link"):
            raise ValueError(f"<{tag}> would fetch something")
        self.text += "\n" if tag == "br" else ""
        self.is_code = tag == "code"

    def handle_endtag(self, tag: str) -> None:
        self.is_code = False

    def handle_data(self, data: str) -> None:
        self.text += data
        if self.is_code:
            self.code.append(data)


class Recorder:
    async def handle_DATA(self, server: SMTP, session: Session, envelope: Envelope) -> str:
        if (refusal := Path("refusal")).exists():
            reply = refusal.read_text()
            refusal.unlink()
            return reply
        if not session.authenticated:
            return "530 5.7.0 Authentication required"
        mail = email.message_from_bytes(envelope.content, policy=email.policy.strict)
        page, plain = Page(), mail.get_body(("plain",)).get_content().replace("\r\n", "\n")
        if html := mail.get_body(("html",)):
            page.feed(html.get_content())
            page.close()
        record = {
            "recipients": envelope.rcpt_tos,
            "headers": {name.lower(): str(value).strip() for name, value in mail.items()},
            "text": (page.text or plain).strip(),
            "plain": plain.strip(),
            "code": page.code,
            "file": next(([part.get_filename(), list(part.get_content())] for part in mail.iter_attachments()), None),
            "is_encrypted": server.transport.get_extra_info("ssl_object") is not None,
        }
        with open("sent.jsonl", "a") as sent:
            sent.write(json.dumps(record) + "\n")
        return "250 OK"


def log_in(server: SMTP, session: Session, envelope: Envelope, mechanism: str, given: LoginPassword) -> AuthResult:
    is_known = given.login + b":{PLAIN}" + given.password in Path("users").read_bytes().splitlines()
    return AuthResult(success=is_known, handled=False)


async def main(plain_port: int, starttls_port: int, tls_port: int) -> None:
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain("server.pem", "server.key")

    def smtp(**options: object) -> SMTP:
        return SMTP(Recorder(), hostname="mail.test", authenticator=log_in, data_size_limit=1 << 20, **options)

    listen = asyncio.get_running_loop().create_server
    await listen(lambda: smtp(auth_require_tls=False, auth_exclude_mechanism=["PLAIN"]), "127.0.0.1", tls_port, ssl=tls)
    await listen(lambda: smtp(tls_context=tls, require_starttls=True), "127.0.0.1", starttls_port)
    await listen(lambda: smtp(auth_require_tls=False), "127.0.0.1", plain_port)
    await asyncio.Future()


asyncio.run(main(*map(int, sys.argv[1:])))
