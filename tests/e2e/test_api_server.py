"""berth-web as a server: starting and stopping, TLS, its files, and bad requests."""

import gzip
import http.client
import select
import socket
import ssl
from contextlib import ExitStack, closing

import pytest

from harness import PATIENCE, is_alive, until
from web import Api


def send(api, data):
    connection = socket.create_connection(api.address, timeout=PATIENCE)
    connection.sendall(data)
    return connection


def is_closed(connection):
    try:
        return select.select([connection], [], [], 0)[0] and not connection.recv(4096)
    except ConnectionError:
        return True


def make_certificate(cluster):
    cluster.run("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes "
                "-subj /CN=berth -addext subjectAltName=IP:127.0.0.1 -keyout key -out cert")


def test_up_keeps_it_running_and_down_stops_it(cluster):
    api = Api.start(cluster)
    server, url_file = cluster.pid("@web"), cluster.dir / "run/web.url"
    assert api.address[0] == "127.0.0.1"
    assert url_file.read_text().strip() in cluster.out("berth", "up", "--dir", cluster.dir)
    assert cluster.pid("@web") == server
    cluster.kill("controller")
    Api(cluster, None).refusal(503, "GET", "health")
    assert api.refusal(503, "GET", "jobs") == "the controller does not answer"
    cluster.down()
    assert not is_alive(server) and not url_file.exists()
    cluster.up()
    assert api.get("health") == {"status": "ok"}
    cluster.run("berth", "up", "--dir", cluster.dir, "--no-http")
    cluster.up()
    assert not url_file.exists()


def test_only_loopback_goes_without_tls(cluster):
    up = ("berth", "up", "--dir", cluster.dir, "--http")
    api = Api.start(cluster)
    assert "--http-proxied" in cluster.refusal(*up, "0.0.0.0:0")
    assert api.get("health") == {"status": "ok"} and api.address[0] == "127.0.0.1"
    assert "neither a port" in cluster.refusal(*up, "70000")
    make_certificate(cluster)
    assert "both" in cluster.refusal(*up, "0", "--http-cert=cert")
    assert "a pair" in cluster.refusal(*up, "0", "--http-cert=cert", "--http-key=cert")
    assert "https://127.0.0.1:" in cluster.out(*up, "0", "--http-cert=cert", "--http-key=key")
    connection = http.client.HTTPSConnection(
        *Api(cluster, None).address,
        context=ssl.create_default_context(cafile=cluster.work / "cert"))
    connection.request("GET", "/api/v1/health")
    assert connection.getresponse().status == 200
    connection.close()


@pytest.mark.parametrize("proxied", [False, True])
def test_one_address_cannot_take_every_connection_unless_it_is_a_proxy(cluster, proxied):
    make_certificate(cluster)
    cluster.run("berth", "up", "--dir", cluster.dir, "--http=0", "--http-cert=cert",
                "--http-key=key", *["--http-proxied"] * proxied)
    address = Api(cluster, None).address
    context = ssl.create_default_context(cafile=cluster.work / "cert")

    def is_served(source):
        with closing(http.client.HTTPSConnection(
                *address, context=context, source_address=(source, 0))) as connection:
            try:
                connection.request("GET", "/api/v1/health")
                return connection.getresponse().status == 200
            except OSError:
                return False

    def crowd_is_turned_away():
        with ExitStack() as crowd:
            for _ in range(600):
                crowd.enter_context(socket.create_connection(address, PATIENCE, ("127.0.0.2", 0)))
            assert is_served("127.0.0.3")
            return not is_served("127.0.0.2")

    # On a slow host the first of a crowd meet their deadline before the last has come.
    assert not crowd_is_turned_away() if proxied else until(crowd_is_turned_away)
    until(lambda: is_served("127.0.0.2"), "the address to be served again")


def test_the_page_is_guarded_compressed_and_validated(cluster):
    Api.start(cluster)
    stranger = Api(cluster, None)
    with stranger.open("GET", "/") as page:
        assert b"<!doctype html>" in page.read().lower()
    assert page.headers["Content-Security-Policy"].startswith("default-src 'none';")
    script = "/page/vendor/chart.js"
    with stranger.open("GET", script) as plain, stranger.open(
            "GET", script, headers={"Accept-Encoding": "gzip"}) as packed:
        assert gzip.decompress(packed.read()) == plain.read()
    assert plain.headers.get_content_type() == "text/javascript"
    with stranger.open("GET", script, headers={"If-None-Match": plain.headers["ETag"]}) as again:
        assert (again.status, again.read()) == (304, b"")
    stranger.refusal(404, "GET", "/page/../../etc/passwd")


def test_oversized_malformed_and_stalled_requests_are_refused(cluster):
    api = Api.start(cluster)
    post = b"POST /api/v1/jobs HTTP/1.1\r\nHost: h\r\nAuthorization: Bearer %s\r\n" % (
        api.token.encode())
    stalled = [send(api, b""), send(api, post), send(api, post + b"Content-Length: 9\r\n\r\n{")]
    trickle = send(api, post + b"Slow: ")

    for request, status in (
            (post + b"Content-Length: 9000000\r\n\r\n", b" 413 "),
            (post + b"Transfer-Encoding: chunked\r\n\r\n900000\r\n" + b" " * 0x900000
             + b"\r\n0\r\n\r\n", b" 413 "),
            (post + b"Content-Length: many\r\n\r\n", b" 400 "),
            (b"GET / HTTP/1.1\r\nHost: h\r\nLong: " + b"x" * 33000, b" 431 ")):
        with send(api, request) as connection:
            assert status in connection.recv(64)
    for body in b"", b"{", b"[]", b"[" * 100000, b'{"script": "\xff"}', b'{"script": "\\u0000"}':
        assert "JSON" in api.refusal(400, "POST", "jobs", body)

    def trickle_is_cut():
        try:
            trickle.send(b"x")
        except ConnectionError:
            return True
    # Well within the minute that the library alone would allow to silence.
    until(trickle_is_cut, "the slow request to be cut off", 30)
    for connection in *stalled, trickle:
        until(lambda: is_closed(connection), "the stalled request to be cut off", 30)
        connection.close()
    assert api.ids("jobs") == []
    api.refusal(400, "DELETE", f"jobs/{api.submit(options='-H')}%00_7")


def test_a_user_holds_a_bounded_amount_and_gets_it_back(cluster):
    api = Api.start(cluster)
    head = (b"POST /api/v1/jobs HTTP/1.1\r\nHost: h\r\nAuthorization: Bearer %s\r\n"
            b"Content-Length: %d\r\nExpect: 100-continue\r\n\r\n" % (api.token.encode(), 8 << 20))

    def is_admitted():
        with send(api, head) as connection:
            return b" 100 " in connection.recv(64)
    slow = [send(api, head) for _ in range(4)]
    assert all(b" 100 " in connection.recv(64) for connection in slow)
    assert not is_admitted()
    assert api.ids("jobs") == []
    for connection in slow:
        connection.close()
    until(is_admitted, "the allowance to be given back")

    job = api.submit(options=["-H", "--comment", "x" + "é" * 100000])
    assert api.get("jobs")["jobs"][0]["comment"] == "x" + "é" * 511 + "..."
    assert api.get(f"jobs/{job}")["comment"] == "x" + "é" * 100000
