"""An evaluation that is stopped goes on, and gives the result of an unbroken one."""

import itertools
import signal

import numpy as np
import pytest

from solitaire_agents import CardGraph, Evaluation, evaluate, load_agent
from solitaire_agents.evaluation import rollouts
from support import assert_refused, cli, random_actions, signal_when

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


def test_no_reply_that_gave_a_move_is_paid_for_twice_but_for_a_sample_of_32():
    def model(failing_call=0):
        def policy(prompts):
            if len(calls) + 1 == failing_call:
                raise ConnectionError
            calls.append(len(prompts))
            return [prompt.split()[-1] for prompt in prompts]

        return policy

    calls, options = [], OPTIONS | {"observation": "text", "prune": True, "journal": "kept"}
    whole, paid, calls = evaluate(model(), "needle-mini", **options), sum(calls), []
    with pytest.raises(ConnectionError):
        evaluate(model(7), "needle-mini", **options)
    assert evaluate(model(), "needle-mini", **options) == whole and sum(calls) == paid + 32


def stopping(policy, at):
    """The same policy, as a function that raises at one of its calls."""
    calls = itertools.count(1)

    def stopped(*inputs):
        if next(calls) == at:
            raise ConnectionError
        return policy(*inputs)

    return stopped


def first(observations, masks):
    return masks.argmax(axis=1)


def first_until_the_end(observations, masks):
    has_left = (observations[:, ::4] == 5).sum(axis=1)
    return np.where(has_left > 39, masks.shape[1] - 1 - masks[:, ::-1].argmax(1), masks.argmax(1))


class Recounting(Counting):
    def reset(self, rows):
        super().reset(rows)
        self.made[rows] = 1


@pytest.mark.parametrize(
    ("begun", "other", "options"),
    [
        (lambda: stopping(first, 20), lambda: first_until_the_end, {}),
        (lambda: stopping(load_agent("needle-mini"), 2), lambda: stopping(first, 0), {}),
        (lambda: Counting(9), Recounting, {}),
        (
            lambda: stopping(lambda prompts: [one.split()[-1] for one in prompts], 5),
            lambda: lambda prompts: [one.split()[-2].strip(",") for one in prompts],
            {"observation": "text"},
        ),
    ],
)
def test_a_policy_that_chooses_otherwise_is_refused(begun, other, options, scratch):
    options = OPTIONS | options | {"journal": "kept"}
    with pytest.raises(ConnectionError):
        evaluate(begun(), "needle-mini", **options)
    kept = (scratch / "kept").read_bytes()
    with pytest.raises(ValueError, match=r"does not choose\. Delete it.*--same-policy"):
        evaluate(other(), "needle-mini", **options)
    assert (scratch / "kept").read_bytes() == kept


def test_so_is_another_search_under_one_label():
    options = OPTIONS | {"journal": "kept", "search": "mine"}
    with pytest.raises(ConnectionError):
        evaluate(Failing(40), "needle-mini", simulations=2, **options)
    with pytest.raises(ValueError, match=r"another search\. Delete it.*--same-policy"):
        evaluate(Failing(), "needle-mini", simulations=3, **options)


@pytest.mark.parametrize("prune", [None, False])
def test_a_function_around_an_agent_with_its_own_memory_needs_no_flag(prune):
    options = OPTIONS | {"journal": "kept", "prune": prune}
    with pytest.raises(ConnectionError):
        evaluate(stopping(load_agent("klondike"), 150), "klondike", **options)
    assert evaluate(stopping(load_agent("klondike"), 0), "klondike", **options).wins > 12


def test_a_policy_that_draws_at_random_goes_on_by_a_flag_which_the_result_records(scratch):
    def drawing(observations, masks):
        return random_actions(masks, rng)

    rng, options = np.random.default_rng(0), OPTIONS | {"journal": "kept"}
    with pytest.raises(ConnectionError):
        evaluate(stopping(drawing, 5), "needle-mini", **options)
    with pytest.raises(ValueError, match="does not choose"):
        evaluate(drawing, "needle-mini", **options)
    evaluate(drawing, "needle-mini", same_policy=True, **options).save("a.json")
    assert Evaluation.load("a.json").same_policy and "--same-policy" in cli("compare", "a.json").out
    assert evaluate(drawing, "needle-mini", same_policy=True, **options).same_policy is None


def test_progress_shows_no_share_of_wins():
    done = cli("eval", "needle-mini", "--agent", "random", "--deals", "10001-10040")
    assert "20 of 40 games are over" in done.err and "won" not in done.err


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
@pytest.mark.slow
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
    assert_refused(cli(*command), "other weights. Delete it")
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
