"""`draft` and `ask`, against the real program. The model is scripted."""

import http.server
import json
import threading
from pathlib import Path

import inquest_lab
import pytest

CONTRACT = """hypothesis = "The double of n stays under 10."
inputs = ["double.sh"]

[evidence]
command = ["sh", "double.sh", "{n}"]
cases = { n = [1, 4, 6] }
expect = [{ metric = "double", op = "<", value = 10 }]
"""


@pytest.fixture
def model(tmp_path, monkeypatch):
    """The flags of a model, and the list of the actions that it will take."""
    monkeypatch.chdir(tmp_path)
    Path("double.sh").write_text("echo double: $(($1 * 2))\n")
    actions = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            name, arguments = actions.pop(0)
            call = {"id": "call", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
            message = {"role": "assistant", "tool_calls": [call]}
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": message, "finish_reason": "tool_calls"}]}).encode())

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield {"model": "scripted", "base_url": f"http://127.0.0.1:{server.server_port}/v1"}, actions
        server.shutdown()


def test_a_drafted_contract_runs_and_is_followed_up(model, capsys):
    flags, actions = model
    actions.append(("draft", {"contract": CONTRACT, "explanation": "Three values."}))
    path = inquest_lab.draft("Does the double stay under 10?", **flags)
    assert "Three values." in capsys.readouterr().out
    first = inquest_lab.run(path)
    assert (first.verdict, first.status()["drafted_by"]) == ("falsified", "scripted")

    evidence = {
        "command": ["sh", "double.sh", "{n}"],
        "ranges": {"n": {"min": 1, "max": 9, "integer": True}},
        "rule": {"kind": "threshold", "x": "n", "where": [{"metric": "double", "op": ">=", "value": 10}]},
    }
    actions += [("commit", {"claim": "root", "evidence": evidence}), ("finish", {"summary": "From 5 on."})]
    second = first.ask("--From which n does it fail?", "next", **flags)
    assert (second.verdict, second.claims[0]["answer"]) == ("measured", {"n": 5})
    assert second.status()["follows"] == first.status()["campaign_id"]


def test_a_draft_overwrites_nothing(model):
    Path("inquest.toml").write_text("mine")
    with pytest.raises(inquest_lab.InquestError, match="overwrites nothing"):
        inquest_lab.draft("Does it hold?", **model[0])
    assert Path("inquest.toml").read_text() == "mine"
