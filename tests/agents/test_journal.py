"""An evaluation that is stopped goes on, and gives the result of an unbroken one."""

import signal

import numpy as np
import pytest

from solitaire_agents import CardGraph, Evaluation, evaluate, load_agent
from solitaire_agents.evaluation import rollouts
from support import assert_refused, cli, signal_when

pytestmark = pytest.mark.usefixtures("scratch")
OPTIONS = {"deals": "10001-10040", "name": "mine"}


class Failing:
    """A guide that raises at one of its calls."""

    observation, reward = "features", "shaped"

    def __init__(self, at=0):
        self.agent, self.left = load_agent("needle-mini"), at

    def logits_and_values(self, observations, masks):
        self.left -= 1
        if not self.left:
            raise ConnectionError
        return self.agent.logits_and_values(observations, masks)


class Counting(Failing):
    """Its move depends on how many it has made in the game."""

    made = None

    def reset(self, rows):
        self.made = np.zeros(len(rows), int) if self.made is None else self.made
        self.made[rows] = 0

    def __call__(self, observations, masks):
        self.logits_and_values(observations, masks)
        self.made += 1
        return (masks * (1 + np.arange(masks.shape[1]) * self.made[:, None] % 7)).argmax(axis=1)


@pytest.mark.parametrize(
    ("kind", "options"),
    [(Failing, one) for one in ({}, {"sample": True}, {"beam": 2}, {"guesses": 1}, {"prune": True})]
    + [(Counting, {})],
)
def test_after_an_error_it_goes_on_and_says_so(kind, options, scratch, monkeypatch, capsys):
    monkeypatch.setattr(rollouts, "BATCH", 16)
    options = OPTIONS | options
    whole = evaluate(kind(), "needle-mini", **options)
    with pytest.raises(ConnectionError):
        evaluate(kind(40), "needle-mini", journal="kept", **options)
    assert evaluate(kind(), "needle-mini", journal="kept", **options) == whole
    assert "Going on from the journal kept" in capsys.readouterr().err
    assert not list(scratch.iterdir())


def test_no_reply_that_gave_a_move_is_paid_for_twice():
    def model(failing_calls):
        def policy(prompts):
            calls.append(len(prompts))
            if len(calls) in failing_calls:
                calls[-1] = 0
                raise ConnectionError
            return [prompt.split()[-1] for prompt in prompts]

        return policy

    calls, options = [], OPTIONS | {"observation": "text", "prune": True, "journal": "kept"}
    whole, paid, calls = evaluate(model(()), "needle-mini", **options), sum(calls), []
    for _ in range(2):
        with pytest.raises(ConnectionError):
            evaluate(model((2, 7)), "needle-mini", **options)
    assert evaluate(model(()), "needle-mini", **options) == whole and sum(calls) == paid


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_the_command_goes_on_after_a_signal(scratch, number, code):
    CardGraph.load("needle-mini").save("mine.safetensors")
    command = ("eval", "needle-mini", "--agent", "mine.safetensors", "--sample", "--json", "a.json")
    journal = scratch / "a.json.partial"

    def has_progress():
        return journal.exists() and journal.read_bytes().count(b"\n") > 3

    assert signal_when(has_progress, number, *command).code == code
    journal.write_bytes(journal.read_bytes()[:-3])
    assert_refused(cli(*command, "--seed", 1), "from a run with another")
    CardGraph("needle-mini").save("mine.safetensors")
    assert_refused(cli(*command), "from a run with another")
    CardGraph.load("needle-mini").save("mine.safetensors")
    assert "Going on" in cli(*command).err and not journal.exists()
    assert Evaluation.load("a.json") == evaluate("mine.safetensors", "needle-mini", sample=True)


@pytest.mark.parametrize("line", ['["moves",[999],[0]]', '["moves",[0],[-1]]', "[", '["ended",0]'])
def test_a_damaged_journal_is_named_and_kept(scratch, line):
    with pytest.raises(ConnectionError):
        evaluate(Failing(3), "needle-mini", journal="kept", **OPTIONS)
    with (scratch / "kept").open("a") as file:
        print(line, file=file)
    with pytest.raises(ValueError, match="kept is damaged"):
        evaluate(Failing(), "needle-mini", journal="kept", **OPTIONS)
    assert line in (scratch / "kept").read_text()
