"""A server on loopback that sends exactly the bytes that it is given, for responses that aiohttp would refuse to send."""

import socketserver
import ssl
import subprocess
import threading
from contextlib import contextmanager


def raw(body=b"", *headers, status=200, length=None):
    """Returns a whole response. The body and each header line are text or bytes."""
    body, *headers = (part.encode() if isinstance(part, str) else part for part in (body, *headers))
    start = f"HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: {length or len(body)}".encode()
    return b"\r\n".join((start, *headers, b"", body))


def self_signed(folder, ciphers=None):
    """Returns a server's TLS context. With `ciphers`, it has only those, and no TLS 1.3."""
    pem = folder / "server.pem"
    options = ["-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=127.0.0.1", "-keyout", pem, "-out", pem]
    subprocess.run(["openssl", "req", *options], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    if ciphers:
        context.maximum_version = ssl.TLSVersion.TLSv1_2
        context.set_ciphers(ciphers)
    return context


class _Handler(socketserver.StreamRequestHandler):
    def handle(self):
        lines = [line.decode().rstrip() for line in iter(lambda: self.rfile.readline().rstrip(b"\r\n"), b"")]
        if lines:
            path = lines[0].split()[1]
            self.server.requests[path] = dict(line.split(": ", 1) for line in lines[1:])
            self.wfile.write(self.server.files.get(path) or self.server.files.get("*") or raw(status=404))


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64

    def handle_error(self, *_):
        """Clients are expected to refuse some handshakes and responses."""


@contextmanager
def raw_site(files, tls=None):
    """Serves `files` by path, or by `*`. The site's `requests` has the headers of the last request for each path."""
    with _Server(("127.0.0.1", 0), _Handler) as site:
        if tls:
            site.socket = tls.wrap_socket(site.socket, server_side=True, do_handshake_on_connect=False)
        site.files, site.requests = files, {}
        site.origin = f"{'https' if tls else 'http'}://127.0.0.1:{site.server_address[1]}"
        site.url = f"{site.origin}/"
        threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield site
        finally:
            site.shutdown()
