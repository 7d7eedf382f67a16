"""The Inspect AI tasks, on its mock model and on a local server that speaks OpenAI's protocol."""

import http.server
import itertools
import json
import subprocess
import sys
import threading
from pathlib import Path

import inspect_ai
import pytest
from inspect_ai.log import read_eval_log
from inspect_ai.model import ModelOutput, get_model

from solitaire_agents import load_puzzles, solve

PUZZLES = load_puzzles("needle-mini")[:4]


@pytest.fixture(autouse=True)
def away_from_home(scratch, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(scratch / "data"))


def solvers_reply(prompt):
    board = prompt[prompt.rindex("Foundations:") : prompt.rindex("Legal moves:")]
    return f"<answer>{solve('needle-mini', board=board).moves[0]}</answer>"


def on_mock(task, replies, **arguments):
    outputs = (ModelOutput.from_content("mockllm/model", *reply) for reply in replies)
    model = get_model("mockllm/model", custom_outputs=lambda *_: with_usage(next(outputs)))
    [log] = inspect_ai.eval(
        f"solitaire_agents/{task}",
        model,
        task_args=arguments,
        limit=4,
        max_samples=1,
        display="none",
    )
    assert log.status == "success", log.error
    return log


def with_usage(output):
    """Or else the mock would download a tokenizer to count with."""
    output.usage = inspect_ai.model.ModelUsage()
    return output


def test_puzzles_are_scored_by_their_proofs():
    first, second, third, _ = PUZZLES
    replies = [
        [f"<answer>{first['winning'][0]}</answer>"],
        [f"<answer>{second['losing'][0]}</answer>"],
        [f"I might play {third['winning'][0]}", "max_tokens"],
        ["I give up."],
    ]
    log = on_mock("puzzles", replies, game="needle-mini")
    means = {score.name: score.metrics["mean"].value for score in log.results.scores}
    assert means == {"winning": 0.25, "legal": 0.5}


@pytest.mark.parametrize(("retries", "won"), [(0, 0), (1, 1)])
def test_a_game_goes_on_after_a_refusal_if_it_may(retries, won):
    line = solve("needle-mini", deal=10001).moves
    replies = [[line[0]], ["Hmm."], [line[1]], [line[2], "max_tokens"], *([m] for m in line[2:])]
    [sample] = on_mock("games", replies, deals=10001, retries=retries).samples
    [score] = sample.scores.values()
    assert (score.value, score.answer.split()) == (won, line if won else line[:1])


@pytest.fixture
def server():
    """It plays the solver's move. Its first answer is an error, and the next two are flawed."""
    calls, lock = itertools.count(), threading.Lock()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            with lock:
                call, reply = next(calls), solvers_reply(asked["messages"][-1]["content"])
            choice = {
                "index": 0,
                "message": {"role": "assistant", "content": None if call == 2 else reply},
                "finish_reason": "length" if call == 1 else "stop",
            }
            answer = {"id": "a", "model": "m", "created": 0, "choices": [choice]}
            body = json.dumps(answer if call else {"error": {"message": "busy"}}).encode()
            self.send_response(200 if call else 503)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as serving:
        threading.Thread(target=serving.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{serving.server_port}/v1"
        serving.shutdown()


def on_server(url, task, *more):
    command = [Path(sys.executable).with_name("inspect"), "eval", f"solitaire_agents/{task}", *more]
    command += ["--model", "openai-api/local/m", "--model-base-url", url, "-T", "game=needle-mini"]
    done = subprocess.run(
        [*command, "--env", "LOCAL_API_KEY=unused"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    [path] = Path("logs").glob("*.eval")
    log = read_eval_log(path)
    assert log.status == "success", log.error
    return [score for sample in log.samples for score in sample.scores.values()]


def test_one_command_measures_a_served_model_on_puzzles(server):
    scores = on_server(server, "puzzles", "--limit", "5")
    assert sorted(score.value["winning"] for score in scores) == [0, 0, 1, 1, 1]


def test_a_served_model_loses_a_game_by_two_flawed_replies_in_a_row(server):
    first, second = on_server(server, "games", "-T", "deals=10001,10002", "--max-samples", "1")
    assert (first.value, first.answer) == (0, "") and second.answer
