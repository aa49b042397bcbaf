"""As much of a Kubernetes API server as it takes to misbehave on cue, with TLS, on loopback."""

import json
import queue
import ssl
import subprocess
import threading
import time
from collections import namedtuple
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

PODS = "/api/v1/pods"
PAGE = 2
Call = namedtuple("Call", "method path query body time")


def make_certificate(base, name):
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                    "ec_paramgen_curve:prime256v1", "-nodes", "-subj", f"/CN={name}", "-addext",
                    f"subjectAltName=DNS:{name}.invalid", "-keyout", base / f"{name}.key", "-out",
                    base / f"{name}.crt"], check=True, capture_output=True)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def answer(self, status, body, **headers):
        text = json.dumps(body).encode()
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(text)}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(text)

    def serve(self):
        mock, url = self.server, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        call = Call(self.command, url.path, dict(parse_qsl(url.query)), body and json.loads(body),
                    time.monotonic())
        if (self.headers["Authorization"] != f"Bearer {mock.token}"
                and not self.connection.getpeercert()):
            return self.answer(401, {"message": "Unauthorized"})
        mock.calls.append(call)
        for cue in mock.cues:
            if cue[0](call):
                mock.cues.remove(cue)
                return self.answer(cue[1], {"message": f"on cue: {cue[1]}"}, **cue[2])
        if call.method != "GET":
            self.answer(201, {"status": {"allowed": True}})
        elif call.path.endswith("/podgroups"):
            self.answer(404, {})
        elif "watch" in call.query:
            self.stream(mock.events if call.path == PODS else queue.Queue())
        else:
            start = int(call.query.get("continue", "at+0").removeprefix("at+"))
            items = mock.objects.get(call.path, [])
            more = {"continue": f"at+{start + PAGE}"} if items[start + PAGE:] else {}
            self.answer(200, {"metadata": {"resourceVersion": "100", **more},
                              "items": items[start:start + PAGE]})

    do_GET = do_POST = do_PATCH = serve

    def stream(self, events):
        """Each event comes in two pieces. None ends the watch."""
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        while event := events.get():
            line = json.dumps(event).encode() + b"\n"
            for piece in line[:20], line[20:]:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
        self.wfile.write(b"0\r\n\r\n")


class MockApi(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, base):
        super().__init__(("127.0.0.1", 0), Handler)
        self.base, self.token = base, "first"
        self.objects, self.calls, self.cues, self.events = {}, [], [], queue.Queue()
        make_certificate(base, "server")
        make_certificate(base, "client")
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(base / "server.crt", base / "server.key")
        context.load_verify_locations(base / "client.crt")
        context.verify_mode = ssl.CERT_OPTIONAL
        self.socket = context.wrap_socket(self.socket, server_side=True,
                                          do_handshake_on_connect=False)
        (base / "token").write_text(self.token)
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def handle_error(self, *_):
        """Clients hang up."""

    def kubeconfig(self, user="{tokenFile: token}", authority="server.crt"):
        path = self.base / "kubeconfig"
        path.write_text(f"""\
current-context: mock
contexts:
- name: mock
  context: {{cluster: mock, user: mock}}
clusters:
- name: mock
  cluster:
    server: https://127.0.0.1:{self.server_port}
    tls-server-name: server.invalid
    certificate-authority: {authority}
users:
- name: mock
  user: {user}
""")
        return f"--kubeconfig={path}"

    def cue(self, matches, status, **headers):
        """The next call that matches gets this answer."""
        self.cues.append((matches, status, headers))

    def made(self, suffix):
        return [call for call in self.calls if call.path.endswith(suffix)]
