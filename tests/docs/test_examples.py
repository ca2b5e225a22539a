"""The programs in `examples` run as they stand."""

import json
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import labeler
from tests.docs.examples import ROOT

EXAMPLES = ROOT / "examples"
RUN_NOTEBOOK = """
import sys, nbclient, nbformat
notebook = nbclient.execute(nbformat.read(sys.argv[1], 4), timeout=900)
print(nbformat.writes(notebook))
"""


@pytest.mark.slow
def test_the_notebook_runs_in_a_kernel_and_its_promise_holds(tmp_path):
    command = [sys.executable, "-c", RUN_NOTEBOOK, EXAMPLES / "label_in_a_notebook.ipynb"]
    own = dict.fromkeys(("IPYTHONDIR", "JUPYTER_DATA_DIR"), str(tmp_path))
    done = subprocess.run(
        command, cwd=tmp_path, env=os.environ | own, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    shown = json.dumps([cell.get("outputs") for cell in json.loads(done.stdout)["cells"]])
    assert "more answers are needed" in shown and "<b>Stable, you can stop" in shown
    in_pool, later = map(float, re.findall(r"([\d.]+)% of (?:[\d,]+ labels|the new items)", shown))
    assert in_pool >= 95 and later >= 90 and "Noise is unfamiliar: True" in shown


class SimulatedModel(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        label = "Spam." if "prize" in asked["messages"][1]["content"] else "ham"
        choice = {"message": {"content": label}, "logprobs": {"content": [{"logprob": -0.1}]}}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [choice]}).encode())


@pytest.mark.slow
def test_a_language_model_s_replies_become_suggestions(tmp_path):
    pool, guesses = tmp_path / "pool.csv", tmp_path / "llm.csv"
    pool.write_text("text\nwin a prize now\nsee you at noon\nyour prize is here\ncall me at noon\n")
    with HTTPServer(("127.0.0.1", 0), SimulatedModel) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        arguments = [f"http://127.0.0.1:{server.server_port}", "any", pool, "ham,spam"]
        command = [sys.executable, EXAMPLES / "ask_a_language_model.py", *arguments]
        guesses.write_bytes(subprocess.run(command, capture_output=True, check=True).stdout)
        server.shutdown()
    loop = labeler.ActiveLabeler(pool, ["ham", "spam"], suggestions=guesses)
    assert loop.labels().tolist() == ["spam", "ham"] * 2
