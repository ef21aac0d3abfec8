"""A real mail server and a real web server on loopback, which keep what they are sent."""

import json
import socket
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from jitai_dash.api.alerts.channels import email_address

SECRET = "hush-7Qx"


class Inbox:
    """`messages` holds (title, body), and `raw` everything that came over the wire."""

    def __init__(self):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.messages, self.raw, self.recipients = [], [], []
        self.start()

    @property
    def titles(self):
        return [title for title, _ in self.messages]


class Mail(Inbox):
    password = f"{SECRET} @/?#%41+&:"

    @property
    def address(self):
        return self.address_of("ann@example.org")

    def address_of(self, to):
        login = "trial@example.org", self.password
        return email_address("127.0.0.1", self.port, "insecure", *login, "trial@example.org", to)

    def start(self):
        def check(server, session, envelope, mechanism, given):
            known = (given.login, given.password) == (b"trial@example.org", self.password.encode())
            return AuthResult(success=known, handled=False)

        self._server = Controller(
            self, "127.0.0.1", self.port, authenticator=check, auth_require_tls=False
        )
        self._server.start()

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("gone"):
            return "550 No such mailbox"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if not session.authenticated:
            return "530 Log in first"
        mail = message_from_bytes(envelope.content, policy=policy.default)
        self.messages.append((mail["subject"], mail.get_body(("plain",)).get_content().strip()))
        self.recipients += envelope.rcpt_tos
        self.raw.append("\n".join(p.get_content() for p in mail.walk() if not p.is_multipart()))
        return "250 OK"

    def stop(self):
        self._server.stop()


class Hook(Inbox):
    status = 200

    @property
    def address(self):
        return f"http://127.0.0.1:{self.port}/hook/{SECRET}?to=a+b&sig=x%2Fy"

    def start(self):
        inbox = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                raw = self.rfile.read(int(self.headers["content-length"])).decode()
                if inbox.status == 200:
                    inbox.path = self.path
                    inbox.raw.append(raw)
                    inbox.messages.append((json.loads(raw)["title"], json.loads(raw)["message"]))
                self.send_response(inbox.status)
                self.send_header("location", "/elsewhere")
                self.end_headers()

            def do_GET(self):
                inbox.raw.append(f"followed to {self.path}")
                self.send_response(200)
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = HTTPServer(("127.0.0.1", self.port), Handler)
        Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()
