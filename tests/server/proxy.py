"""nginx on loopback, with TLS and the configuration that docs/team.md gives."""

import re
import shutil
import socket
import ssl
import subprocess
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.support import ROOT, missing

AROUND = """
daemon off;
pid nginx.pid;
error_log error.log;
events {}
http {
    access_log access.log;
    %s
    %s
}
"""
CERTIFICATE = (
    "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1 "
    "-subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1 -keyout trial.key -out trial.crt"
)


@dataclass
class Proxy:
    url: str
    folder: Path

    @property
    def trust(self):
        return ssl.create_default_context(cafile=self.folder / "trial.crt")

    def logs(self):
        return "".join(path.read_text() for path in self.folder.glob("*.log"))


def documented():
    return re.search(r"```nginx\n(.*?)```", (ROOT / "docs/team.md").read_text("utf-8"), re.S)[1]


@contextmanager
def proxying(upstream, server=None):
    """Only the ports and the certificate's folder differ from the manual's."""
    nginx = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    if not (nginx and shutil.which("openssl")):
        missing("The tests of TLS need nginx and openssl.")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as name:
        folder, server = Path(name), server or documented()
        folder.chmod(0o755)  # root's workers run as another account
        ours = {"listen 443": f"listen 127.0.0.1:{port}", "http://127.0.0.1:8501": upstream}
        for theirs, own in (ours | {"/etc/ssl": name}).items():
            assert theirs in server
            server = server.replace(theirs, own)
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        scratch = " ".join(f"{kind}_temp_path {kind};" for kind in kinds)
        (folder / "nginx.conf").write_text(AROUND % (scratch, server))
        subprocess.run(CERTIFICATE.split(), cwd=folder, check=True, capture_output=True)
        with subprocess.Popen(
            [nginx, "-p", name, "-e", "error.log", "-c", "nginx.conf"]
        ) as process:
            try:
                while not (folder / "nginx.pid").exists():
                    assert process.poll() is None, (folder / "error.log").read_text()
                    time.sleep(0.02)
                yield Proxy(f"https://127.0.0.1:{port}", folder)
            finally:
                process.terminate()
