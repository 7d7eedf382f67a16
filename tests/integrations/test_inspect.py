"""The Inspect AI tasks, on its mock model and on a local server that speaks OpenAI's protocol."""

import http.server
import itertools
import json
import subprocess
import sys
import threading
from pathlib import Path

import anyio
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


def on_mock(task, replies, options=(), **arguments):
    outputs = (ModelOutput.from_content("mockllm/model", *reply) for reply in replies)
    model = get_model("mockllm/model", custom_outputs=lambda *_: with_usage(next(outputs)))
    [log] = inspect_ai.eval(
        f"solitaire_agents/{task}",
        model,
        task_args=arguments,
        limit=4,
        max_samples=1,
        display="none",
        **dict(options),
    )
    assert log.status == "success", log.error
    return log


def with_usage(output):
    """Or else the mock would download a tokenizer to count with."""
    output.usage = inspect_ai.model.ModelUsage(total_tokens=200)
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


@pytest.mark.parametrize(
    "options",
    [{"token_limit": 500}, {"time_limit": 1}, {"score_on_error": True, "fail_on_error": False}],
)
def test_a_game_that_meets_a_limit_or_an_error_scores_0_and_counts(options):
    async def pause():
        await anyio.sleep(30)

    def replies():
        yield from ([move] for move in solve("needle-mini", deal=10001).moves[:3])
        raise ConnectionError

    if "time_limit" in options:
        model = get_model("mockllm/model")
        model.api.generate = lambda *_, **__: pause()
        [log] = inspect_ai.eval(
            "solitaire_agents/games", model, task_args={"deals": 10001}, display="none", **options
        )
    else:
        log = on_mock("games", replies(), options, deals=10001)
    [score] = log.results.scores
    assert (score.scored_samples, score.metrics["mean"].value) == (1, 0)


def test_a_reply_that_a_filter_ended_is_refused():
    replies = [[f"<answer>{one['winning'][0]}</answer>", "content_filter"] for one in PUZZLES]
    log = on_mock("puzzles", replies, game="needle-mini")
    assert [score.metrics["mean"].value for score in log.results.scores] == [0, 0]


def test_a_deal_with_leading_zeros_is_not_read_as_octal():
    command = [Path(sys.executable).with_name("inspect"), "eval", "solitaire_agents/games"]
    command += ["--model", "mockllm/model", "-T", "deals=00617"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode and "'00617' is not a deal number" in done.stdout + done.stderr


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
