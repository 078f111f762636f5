"""A scripted model that speaks the three hosts' APIs, and keeps the requests that it gets."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

REPLY = "The turn is over, says the stand-in."


class Model(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.expect()

    def expect(self, *calls):
        """In the next turn it makes these calls, each a tool's name and arguments, then replies."""
        self.calls, self.requests = list(calls), []

    def next_call(self, request):
        """The tool as it was offered, and its arguments. None for the reply."""
        if not request.get("tools"):  # a host asks for a title too
            return None
        self.requests.append(request)
        if not self.calls:
            return None
        name, arguments = self.calls.pop(0)
        found = (each for each in offered(request) if each["name"].endswith(name))
        return next(found, {"name": name}), json.dumps(arguments)


def offered(request):
    for tool in request["tools"]:
        if tool.get("type") == "namespace":
            yield from ({"name": each["name"], "namespace": tool["name"]} for each in tool["tools"])
        else:
            yield {"name": tool.get("function", tool).get("name", "")}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        api = {"messages": _messages, "responses": _responses, "completions": _completions}.get(
            self.path.partition("?")[0].rpartition("/")[2]
        )
        if api is None:
            return self.send_error(404)
        call = self.server.next_call(json.loads(body))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in api(call, f"call_{len(self.server.requests)}"):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        return None

    def log_message(self, *_):
        pass


def _messages(call, id_):
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{id_}", "role": "assistant", "model": "stand-in", "content": []}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": REPLY}
    if call:
        block = {"type": "tool_use", "id": id_, "input": {}} | call[0]
        delta = {"type": "input_json_delta", "partial_json": call[1]}
    yield {"type": "message_start", "message": message | {"type": "message", "usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    stop = {"stop_reason": "tool_use" if call else "end_turn"}
    yield {"type": "message_delta", "delta": stop, "usage": usage}
    yield {"type": "message_stop"}


def _responses(call, id_):
    content = [{"type": "output_text", "text": REPLY}]
    item = {"type": "message", "role": "assistant", "content": content}
    if call:
        item = {"type": "function_call", "call_id": id_, "arguments": call[1]} | call[0]
    yield {"type": "response.created", "response": {"id": id_}}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": id_}}


def _completions(call, id_):
    delta = {"role": "assistant", "content": REPLY}
    if call:
        function = call[0] | {"arguments": call[1]}
        delta = {"tool_calls": [{"index": 0, "id": id_, "type": "function", "function": function}]}
    yield {"id": id_, "choices": [{"index": 0, "delta": delta}]}
    end = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}
    yield {"id": id_, "choices": [end]}
