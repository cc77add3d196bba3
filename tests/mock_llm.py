"""An OpenAI-compatible server on loopback, which gives the replies that a test has lined up."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SILENCE = object()  # No answer, until the client hangs up.


def says(content, ended="stop", refusal=None):
    text = json.dumps(content) if isinstance(content, dict) else content
    message = {"role": "assistant", "content": text, "refusal": refusal}
    return 200, {"object": "chat.completion", "choices": [{"index": 0, "message": message, "finish_reason": ended}]}


def fails(status, message):
    return status, {"error": {"message": message, "type": "invalid_request_error"}}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.headers.append(self.headers)
        self.server.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        reply = self.server.replies.pop(0) if self.path == "/v1/chat/completions" else fails(404, "Not found")
        if reply is SILENCE:
            self.rfile.read()
            self.server.hung_up.set()
            return
        status, body, *headers = reply
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        kind = "text/html" if isinstance(body, str) else "application/json"
        self.send_response(status)
        for name, value in (("Content-Type", kind), ("Content-Length", len(content)), *headers):
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


class MockLlm(ThreadingHTTPServer):
    """Use it in a `with` block. It keeps the `requests` and `headers` that it was sent."""

    def __init__(self, *replies):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.replies, self.requests, self.headers, self.hung_up = list(replies), [], [], threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
