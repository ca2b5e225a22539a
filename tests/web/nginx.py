"""A real nginx on loopback, which ends TLS and passes `/label/` on as the manual says."""

import os
import re
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.processes import free_port, running, wait_for

GUIDE = Path(__file__).parents[2] / "docs/guides/security.md"
CONFIGURATION = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    access_log access.log;
    proxy_read_timeout {usual_timeout}s;
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi;
    scgi_temp_path scgi;
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate certificate.pem;
        ssl_certificate_key key.pem;
        location / {{ return 404; }}
        {sample}
    }}
}}
"""
SELF_SIGNED = (
    "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 "
    "-subj /CN=127.0.0.1 -keyout key.pem -out certificate.pem"
)


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def proxying(upstream, folder, usual_timeout=60):
    """Yields the public address."""
    nginx = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    if not nginx or not shutil.which("openssl"):
        pytest.skip("nginx and openssl are not both installed")
    port = free_port()
    folder.mkdir()
    sample = re.search(r"```nginx\n(.*?)```", GUIDE.read_text("utf-8"), re.DOTALL)[1]
    sample = sample.replace("http://127.0.0.1:8000", upstream)
    configuration = CONFIGURATION.format(port=port, sample=sample, usual_timeout=usual_timeout)
    (folder / "nginx.conf").write_text(configuration)
    subprocess.run(SELF_SIGNED.split(), cwd=folder, check=True, capture_output=True)
    with running([nginx, "-p", folder, "-c", "nginx.conf", "-e", "stderr"], os.environ) as proxy:
        wait_for(lambda: proxy.poll() is not None or _is_listening(port), "nginx")
        assert proxy.poll() is None, "nginx ended"
        yield f"https://127.0.0.1:{port}/label"
