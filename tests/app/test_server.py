"""The server, without a browser."""

import asyncio
import http.client
import json
import mimetypes
import shlex
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

import howsure as hs
from howsure.app import limits, serve
from howsure.app.examples import penguins
from howsure.app.jobs import Job
from howsure.app.site import build_site

PENGUINS = Path(__file__).parents[2] / "examples" / "penguins.csv"
WEBSOCKET = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}


def send(address, path, body=None, **headers):
    """Always to the test's own server, whatever the headers claim."""
    connection = http.client.HTTPConnection(address.removeprefix("http://"), timeout=120)
    try:
        connection.request("GET" if body is None else "POST", path, body, headers)
        response = connection.getresponse()
        return response.status, response.read().decode()
    finally:
        connection.close()


def ask(address, work, file=b"", **choices):
    _, text = send(address, f"/api/{work}", json.dumps(choices).encode() + b"\n" + file)
    return json.loads(text.splitlines()[-1])


def test_only_its_own_host_and_origin_are_answered(address):
    named = address.replace("127.0.0.1", "localhost")
    assert send(address, "/", Origin=address)[0] == 200
    assert send(address, "/", Host=named.removeprefix("http://"), Origin=named)[0] == 200
    for headers in (
        {"Host": "other.invalid:" + address.rpartition(":")[2]},
        {"Origin": "http://other.invalid"},
        {"Origin": "http://127.0.0.1"},
        {"Origin": "null"},
    ):
        assert send(address, "/", **headers)[0] == 403
        assert send(address, "/api/read", b"{}\nx\n1", **headers)[0] == 403
        assert send(address, "/", **WEBSOCKET, **headers)[0] == 403


def test_a_visitor_cannot_name_a_path(address, tmp_path):
    (secret := tmp_path / "private.csv").write_text("hidden_column\n1\n2\n")
    for file in (b"", str(secret).encode()):
        assert "hidden_column" not in str(ask(address, "read", file, name=str(secret)))
    assert send(address, "/static/../site.py")[0] == 404


def test_oversized_and_malformed_requests_are_refused(address):
    status, text = send(address, "/api/read", b"", **{"Content-Length": str(2 * 10**8)})
    assert (status, json.loads(text)["refusal"]) == (413, limits.TOO_LARGE)
    for body in (b"", b"[]", b'{"n": 1}', b"\xff"):
        assert "Reload the page" in send(address, "/api/bootstrap", body)[1]


@pytest.mark.parametrize(
    ("choices", "words"),
    [
        ({"by": "id"}, "300 groups and segments"),
        ({"resamples": "1000001"}, "from 1 to 1,000,000"),
        ({"by": "arm", "resamples": "1000000"}, "up to 666,666 resamples"),
        ({"question": "compare"}, "holds the groups"),
        ({"column": ""}, "Choose each column that “Mean” needs"),
        ({"question": "test", "group": "id"}, "'id' is under both"),
        ({"question": "compare", "layout": "columns", "columns": "id"}, "Tick at least two"),
        ({"question": "regress", "response": "id"}, "tick at least one"),
    ],
)
def test_work_past_a_limit_is_refused(address, choices, words):
    file = "id,arm\n" + "".join(f"{i},{i % 30}\n" for i in range(300))
    usual = {"question": "estimate", "statistic": "mean", "column": "id", "resamples": "999"}
    assert words in ask(address, "analyse", file.encode(), **usual | choices)["refusal"]


@pytest.mark.parametrize(
    ("statistic", "written"),
    [
        ("share", 'mean(`class` == "it\'s")'),
        ("p95", "quantile(`Load (ms)`, 0.95)"),
        ("slope", "slope(`Load (ms)`, x)"),
        ("ratio", "sum(`Load (ms)`) / sum(x)"),
    ],
)
def test_menus_quote_awkward_names(address, statistic, written):
    labels = ["it's", "no"]
    rows = "".join(f"{labels[i % 2]},{i * 7 % 11},{i}\n" for i in range(80))
    choices = {"column": "Load (ms)", "other": "x", "category": "class", "value": '== "it\'s"'}
    choices |= {"question": "estimate", "statistic": statistic, "resamples": "999"}
    found = ask(address, "analyse", f"class,Load (ms),x\n{rows}".encode(), **choices)
    assert shlex.split(found["reply"]["text"]["shell"])[3] == written


def test_scripts_have_their_type_whatever_the_system_says(monkeypatch):
    async def collect(message):
        headers.update(message.get("headers", ()))

    mimetypes.init()
    monkeypatch.setitem(mimetypes.types_map, ".js", "text/plain")
    assert mimetypes.guess_type("page.js")[0] == "text/plain"
    headers, host = {}, [(b"host", b"localhost:1")]
    scope = {"type": "http", "method": "HEAD", "path": "/static/page.js", "headers": host}
    asyncio.run(build_site(1)(scope, asyncio.Event().wait, collect))
    assert headers[b"content-type"] == b"text/javascript"


def endless(stopped):
    def work(form, progress):
        try:
            while True:
                progress(0.5)
                time.sleep(0.005)
        finally:
            stopped.set()

    return work


def test_work_stops_when_the_page_stops_listening():
    async def listen_once():
        lines = Job(endless(stopped), b"{}").lines()
        while json.loads(await anext(lines)) != {"progress": 0.5}:
            pass
        assert not stopped.is_set()
        await lines.aclose()

    stopped = threading.Event()
    asyncio.run(listen_once())
    assert stopped.wait(60)


def test_work_stops_at_the_time_limit(monkeypatch):
    async def listen():
        return [line async for line in Job(endless(threading.Event()), b"{}").lines()]

    monkeypatch.setattr(limits, "SECONDS", 0)
    assert "was 50% done" in json.loads(asyncio.run(listen())[-1])["refusal"]


def test_a_taken_or_impossible_port_is_refused():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(hs.HowsureError, match=f"Cannot use port {port}: .*Choose another"):
            serve(port, browser=False)
    with pytest.raises(hs.HowsureError, match="no port 70000"):
        serve(70000, browser=False)


def test_without_the_extra_it_imports_and_says_what_to_install():
    script = (
        "import sys; sys.modules['starlette'] = sys.modules['uvicorn'] = None\n"
        "import howsure.app; howsure.app.serve(browser=False)"
    )
    errors = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert "HowsureError: The app needs the 'app' extra" in errors


def test_the_packaged_penguins_are_the_examples():
    assert penguins() == PENGUINS.read_bytes()
