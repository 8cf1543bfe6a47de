import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from accounts import (
    step,
)
from experiments import cut

from basisline.data import InputError


@pytest.fixture
def server():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            listener.got.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(listener.status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as listener:
        listener.got, listener.status = [], 200
        listener.url = f"http://127.0.0.1:{listener.server_port}/secret"
        threading.Thread(target=listener.serve_forever, args=(0.01,), daemon=True).start()
        yield listener
        listener.shutdown()


def test_the_webhook_gets_the_orders_once_and_every_failure(account, server, tables, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server.status = 500
    with pytest.raises(InputError, match=r"status 500\. The day is booked") as refusal:
        step(account, "2022-04-12", webhook=server.url)
    assert "secret" not in str(refusal.value)
    server.status = 200
    for _ in range(2):
        step(account, "2022-04-12", webhook=server.url)
    step(account, "2022-04-13", cut(tables, "2022-04-12"), webhook=server.url)
    with pytest.raises(InputError, match="no store"):
        step(account, "2022-04-13", account / "nowhere", webhook=server.url)

    refused, orders, stale, failure = server.got
    assert refused == orders
    assert [order["instrument"] for order in orders["orders"]] == ["IF2204", "IF2205"]
    assert (stale["event"], failure["event"]) == ("stale", "failure")
    assert "no store" in failure["text"]
