import errno
import json
import math
import subprocess
import sys
import tracemalloc
from unittest import mock

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given

import reference
from solitaire_agents import Evaluation, evaluate, load_agent
from solitaire_agents.evaluation import rollouts as playing
from solitaire_agents.evaluation.intervals import mcnemar_p, paired_interval, wilson_interval
from solitaire_agents.networks.weights import PRETRAINED
from solitaire_agents.policies.guide import Guide
from solitaire_agents.policies.sampling import Sampler
from solitaire_env import deal_numbers
from solitaire_env.files import read_text
from solitaire_env.games import GAMES
from support import COMMAND, DATA, assert_refused, cli, examples, games, make, python

NEEDLE = GAMES["needle"]
DEALS = "10001-10100"


def first_move(observations, masks):
    assert masks.dtype == bool and masks.any(axis=1).all()
    return masks.argmax(axis=1)


def test_each_deal_is_played_once_and_dead_ones_are_lost(monkeypatch):
    monkeypatch.setattr(playing, "BATCH", 2)
    result = evaluate(first_move, "simple-simon", deals=[46, 317, 1, 470, 1, 10**20], prune=True)
    assert [game["deal"] for game in result.games] == [46, 317, 1, 470, 10**20]
    assert [bool(game["moves"]) for game in result.games[:4]] == [False, False, True, False]
    assert evaluate(first_move, "simple-simon", deals=[46]).losses == {"dead_end": 1}


@pytest.mark.parametrize(
    ("policy", "ending", "moves"),
    [
        (first_move, "move_limit", 500),
        (lambda _, masks: masks.argmin(axis=1), "illegal_move", 0),
        (lambda _, masks: [-1] * len(masks), "illegal_move", 0),
        (lambda _, masks: [10**6] * len(masks), "illegal_move", 0),
    ],
)
def test_looping_and_illegal_play_lose(policy, ending, moves):
    result = evaluate(policy, "needle", deals=[1])
    assert (result.losses, len(result.games[0]["moves"])) == ({ending: 1}, moves)


@pytest.mark.parametrize("answer", [None, 3, [1.0, 2.0], [[1], [2, 3]]])
def test_a_malformed_answer_is_named(answer):
    with pytest.raises(ValueError, match="one integer for each of its 2 rows"):
        evaluate(lambda *_: answer, "needle", deals="1,2")


@pytest.mark.parametrize(
    ("agent", "beam"),
    [("random", None), ("heuristic", None), ("pretrained", None), ("pretrained", 3)],
)
def test_a_game_does_not_depend_on_its_batch(game, agent, beam, monkeypatch):
    together = evaluate(agent, game, deals="10001-10030", beam=beam, prune=True).games
    monkeypatch.setattr(playing, "BATCH", 4)
    backwards = evaluate(agent, game, deals=range(10030, 10000, -1), beam=beam, prune=True).games
    assert together == backwards[::-1]


def test_the_random_agent_follows_the_seed_and_is_uniform():
    first, second = (evaluate("random", "needle", deals=[1], seed=seed).games for seed in (0, 1))
    assert first != second
    masks = np.tile(np.arange(572) % 200 == 7, (3000, 1))
    actions, counts = np.unique(load_agent("needle", "random")(None, masks), return_counts=True)
    assert actions.tolist() == [7, 207, 407] and counts.min() > 900


def test_a_policy_with_memory_keeps_its_rows(monkeypatch):
    class Recorder:
        observation, prune = "grid", True

        def __init__(self):
            self.games, self.rows = [], {}

        def reset(self, slots):
            for slot in slots:
                self.games.append([])
                self.rows[slot] = self.games[-1]

        def __call__(self, observations, masks):
            assert observations.shape == (3, 200)
            for slot, action in enumerate(actions := first_move(observations, masks)):
                self.rows[slot].append(NEEDLE.move_names[action])
            return actions

    monkeypatch.setattr(playing, "BATCH", 3)
    result = evaluate(recorder := Recorder(), "needle", deals="1-8")
    assert (result.observation, result.prune) == ("grid", True)
    assert len(recorder.games) == 8
    for game in result.games:
        assert game["moves"] in [recorded[: len(game["moves"])] for recorded in recorder.games]


def test_each_agent_beats_the_one_before(game):
    agents = [("random", None), ("heuristic", None), ("pretrained", None), ("pretrained", 16)]
    wins = [evaluate(a, game, deals="10001-10300", beam=b, prune=True).wins for a, b in agents]
    assert wins[0] < wins[1] < wins[2] <= wins[3]
    assert wins[2] > (250 if game == "simple-simon" else 294)


@pytest.mark.slow
def test_every_shipped_games_networks_beat_its_heuristic(shipped):
    agents = ("heuristic", "generalist", "pretrained")
    heuristic, *trained = (evaluate(one, shipped, deals="11001-11080").wins for one in agents)
    assert min(trained) > heuristic + 4


def test_a_beam_rescues_a_weaker_agent_and_its_wins_replay(game):
    weaker = PRETRAINED / f"{game}-solver.safetensors"
    deals = [6, *deal_numbers(game, "validation:medium")[:6]]
    greedy, searched = (evaluate(weaker, game, deals=deals, beam=beam) for beam in (None, 8))
    assert searched.wins > greedy.wins
    for one in searched.games:
        assert reference.replays(reference.deal(game, one["deal"]), one["moves"]) == one["won"]


def test_nothing_but_training_needs_torch():
    code = """import sys; sys.modules["torch"] = None
from solitaire_agents import evaluate
from solitaire_agents import solve
from solitaire_agents.cli import main
print(evaluate("pretrained", "needle", deals=[1], beam=2).wins, solve("needle", deal=1).verdict)
sys.argv, sys.stderr = ["", "train", "needle"], sys.stdout
try: main()
except SystemExit as leaving: print(leaving.code)"""
    played, message, status = python(code).splitlines()
    assert (played, status) == ("1 winnable", "2")
    assert 'pip install ".[train]"' in message


def test_intervals_and_tests_match_their_definitions():
    assert wilson_interval(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert (wilson_interval(0, 9)[0], wilson_interval(9, 9)[1]) == (0, 1)
    assert paired_interval(8, 2, 98) == pytest.approx((-0.0039, 0.1239), abs=1e-4)
    for a, b in (0, 0), (5, 5), (1, 9), (40, 17), (900, 1000):
        tail = sum(math.comb(a + b, count) for count in range(min(a, b) + 1))
        assert mcnemar_p(a, b) == pytest.approx(min(1, 2 * tail / 2 ** (a + b)))


@pytest.fixture
def result(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = cli("eval", "needle", "--agent", "pretrained", "--deals", DEALS, "--json", "a.json")
    assert "observation=features, prune=True" in done.out and "of winnable" in done.out
    return json.loads((tmp_path / "a.json").read_text())


def test_eval_writes_the_promised_fields(result):
    promised = "format_version game agent observation prune beam seed wins win_rate ci95 games"
    assert set(promised.split()) <= result.keys()
    assert result["games"][0].keys() == {"deal", "won", "moves"}
    assert result["ci95"] == list(wilson_interval(result["wins"], 100))
    easy = set(deal_numbers("needle", "validation:easy"))
    won = [game["won"] for game in result["games"] if game["deal"] in easy]
    assert result["by_class"]["easy"] == {"wins": sum(won), "deals": len(won)}


def test_a_file_that_a_policy_leaves_open_is_written_at_exit(scratch):
    (scratch / "mine.py").write_text(
        "log = open('log.txt', 'w')\n"
        "log.write('loaded')\n"
        "def first(observations, masks): return masks.argmax(1)"
    )
    assert cli("eval", "needle", "--agent", "mine:first", "--deals", 10001, fresh=True).code == 0
    assert (scratch / "log.txt").read_text() == "loaded"


def test_compare_pairs_the_shared_deals(result, tmp_path):
    (tmp_path / "mine.py").write_text("def first(observations, masks): return masks.argmin(1)")
    cli("eval", "needle", "--agent", "mine:first", "--deals", "10091-10200", "--json", "b.json")
    assert cli("compare", "a.json", "b.json", "--markdown", "t.md", "--plot", "t.png").code == 0
    won = sum(game["won"] for game in result["games"][90:])
    assert f"| pretrained | mine:first | 10 | {won} | 0 |" in (tmp_path / "t.md").read_text()
    assert (tmp_path / "t.png").read_bytes().startswith(b"\x89PNG")
    cli("eval", "simple-simon", "--agent", "random", "--deals", "1", "--json", "c.json")
    assert_refused(cli("compare", "a.json", "c.json"), "c.json is of simple-simon, not needle")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda r: r["games"][0]["moves"].pop(), "deal 10001 is false: its moves leave"),
        (lambda r: r["games"][0]["moves"].clear(), "deal 10001 is false"),
        (lambda r: r["games"][0]["moves"].insert(0, "KS-F"), "move 1, KS-F, is illegal"),
        (lambda r: r["games"][0]["moves"].append("KS-1"), "KS-1, is illegal"),
        (lambda r: r["games"][0]["moves"].append("pass"), "not a move"),
        (lambda r: r["games"][0]["moves"].extend(["KS-1"] * 500), "more than 500"),
        (lambda r: r["games"].append(r["games"][0]), "in it 2 times"),
        (lambda r: r.update(wins=101), "claims 101 wins"),
        (lambda r: r.update(win_rate=0.5), "win rate of 0.5"),
        (lambda r: r.update(game="simple-simon"), "is false"),
        (lambda r: r.update(format_version=2), "format_version 2"),
        (lambda r: r.pop("prune"), "prune is missing"),
        (lambda r: r.clear(), "not a result file"),
    ],
)
def test_compare_refuses_a_false_or_damaged_file(result, tmp_path, spoil, message):
    spoil(result)
    (tmp_path / "a.json").write_text(json.dumps(result))
    assert_refused(cli("compare", "a.json"), message)


def test_a_result_of_format_1_opens_and_a_truncated_one_is_named(tmp_path):
    assert " 2/2 " in cli("compare", DATA / "result-1.json").out
    (tmp_path / "cut").write_bytes((DATA / "result-1.json").read_bytes()[:-30])
    assert_refused(cli("compare", tmp_path / "cut"), "truncated")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--deals", "1-10000001"], "at most 10,000,000"),
        (["--deals", "1-" + "9" * 40], "at most 10,000,000"),
        (["--deals", "train"], "too large"),
        (["--deals", "9-3"], "backwards"),
        (["--deals", "0"], "from 1 up"),
        (["--deals", "-4"], "not a deal number"),
        (["--deals", "10,001"], "one deal or several"),
        (["--deals", ""], "no deal numbers"),
        (["--deals", "nowhere.txt"], "cannot find"),
        (["--beam", "4"], "needs a trained agent"),
        (["--agent", "pretrained", "--beam", "0"], "width must be"),
        (["--observation", "pixels"], "observation must be"),
        (["--json", "."], "cannot write"),
        (["--sample", "--agent", "heuristic"], "sampling needs a trained agent"),
        (["--network", "math:sqrt"], "a network goes with a run"),
        (["stray.txt"], "extra argument 'stray.txt'"),
        (["--agent", "best"], "unknown agent"),
        (["--agent", "no_such_module:policy"], "cannot import"),
        (["--agent", "math:pi"], "cannot be called"),
        (["--agent", "pretrained", "--observation", "grid", "--sample"], "reads the 'features'"),
        (["--agent", "pretrained", "--beam", "2", "--no-prune"], "without pruning"),
    ],
)
def test_a_mistake_gets_one_message(flags, message):
    assert_refused(cli("eval", "needle", "--agent", "random", *flags), message)


def test_an_agent_refuses_another_games_arrays():
    observation, info = make("needle", observation="features").reset(seed=0)
    for agent in "heuristic", "pretrained":
        with pytest.raises(ValueError, match="plays simple-simon"):
            load_agent("simple-simon", agent)(observation, info["action_mask"])
    with pytest.raises(ValueError, match="plays needle, not haystack"):
        evaluate(load_agent("needle"), "haystack")


def test_samples_depend_on_the_seed_and_the_deal_alone(monkeypatch):
    def sampled(deals, seed):
        return evaluate("pretrained", "needle", deals=deals, sample=True, seed=seed).games

    together = sampled(range(10001, 10010), 1)
    monkeypatch.setattr(playing, "BATCH", 2)
    assert together == sampled(range(10009, 10000, -1), 1)[::-1] != sampled(range(10001, 10010), 2)


class Digger:
    """A guide of a user's own: not callable, and with no network."""

    observation, prune = "cards", True

    def logits_and_values(self, observations, masks):
        piles = observations.reshape(-1, 52, 4)[..., 0]
        values = (piles == 10).sum(axis=1) - 0.5 * (piles == 9).sum(axis=1)
        targets = np.arange(masks.shape[1]) % 11
        return np.broadcast_to(np.log([1.0] * 9 + [0.25, 3])[targets], masks.shape), values


def test_samples_follow_the_probabilities():
    agent = Sampler(Guide(Digger().logits_and_values, "cards"))
    masks = np.tile(np.isin(np.arange(572), [0, 9, 10]), (4000, 1))
    counts = np.bincount(agent(np.zeros((4000, 208)), masks))[[0, 9, 10]]
    assert counts / 4000 == pytest.approx(np.array([1, 0.25, 3]) / 4.25, abs=0.02)


@pytest.mark.parametrize("reward", ["win", "custom"])
def test_any_guide_leads_a_beam(reward):
    guide, boards = Digger(), [reference.deal("needle", deal, 16).text() for deal in range(1, 21)]
    guide.reward = reward
    greedy, searched = (evaluate(guide, "needle", boards=boards, beam=beam) for beam in (None, 32))
    assert searched.wins > greedy.wins


def test_logits_and_values_agree_with_the_moves_played(game):
    agent = load_agent(game)
    observations, info = gym.make_vec(GAMES[game].env_id, 5, observation="features").reset(seed=0)
    logits, values = agent.logits_and_values(observations, info["action_mask"])
    assert (logits.dtype, values.dtype, values.shape) == (np.float32, np.float32, (5,))
    assert np.array_equal(np.isneginf(logits), info["action_mask"] == 0)
    assert np.array_equal(logits.argmax(axis=1), agent(observations, info["action_mask"]))


def test_boards_are_played_named_and_replayed(scratch):
    starts = [reference.deal("needle", deal, 20) for deal in (1, 2, 3)]
    for index, start in enumerate(starts):
        (scratch / f"{index}.txt").write_text(start.text())
    flags = (
        "--boards",
        "0.txt",
        "1.txt",
        "--name",
        "mine",
        "--boards",
        "2.txt",
        "--json",
        "r.json",
    )
    assert cli("eval", "needle", "--agent", "pretrained", *flags).code == 0
    result = Evaluation.load("r.json")
    assert (result.agent, result.wins) == ("mine", 3)
    for start in starts:
        [game] = (game for game in result.games if game["board"] == start.text())
        assert reference.replays(start, game["moves"])


@examples(15)
@given(games)
def test_every_agent_plays_any_rules_and_the_result_opens_by_itself(tmp_path, game):
    for agent, beam in ("random", None), ("heuristic", None), ("generalist", 2):
        result = evaluate(agent, game, deals=[1, 2], beam=beam, prune=True)
        assert "illegal_move" not in result.losses
        result.save(tmp_path / "result")
        assert Evaluation.load(tmp_path / "result") == result


@pytest.mark.parametrize(
    "command",
    [
        "eval needle --agent w.safetensors --json w.safetensors",
        "eval needle --agent run --json run/best.safetensors",
        "eval needle --agent random --deals deals.txt --json ./deals.txt",
        "eval mine.toml --agent random --json mine.toml",
        "eval needle --agent mine:policy --json mine.py",
        "eval needle --agent random --boards b.txt --json b.txt",
        "solve needle --board b.txt --json b.txt",
        "watch needle --agent w.safetensors --deal 1 --gif w.safetensors",
        "compare r.json --markdown r.json",
        "compare r.json --markdown t.png --plot t.png",
        "review r.json --json r.json",
    ],
)
def test_no_command_overwrites_its_input(scratch, command):
    (scratch / "run").mkdir()
    for name in [
        "w.safetensors",
        "run/best.safetensors",
        "deals.txt",
        "mine.toml",
        "mine.py",
        "b.txt",
        "r.json",
    ]:
        (scratch / name).write_text("columns = 8")
    assert_refused(cli(*command.split()), "would be overwritten")


def test_a_full_disk_costs_neither_the_report_nor_the_games(scratch):
    command = ("eval", "needle", "--agent", "random", "--deals", 1, "--json", "r.json")
    full = [None, OSError(errno.ENOSPC, "No space left")]
    with mock.patch("solitaire_env.files.fsync", side_effect=full):
        done = cli(*command)
    assert_refused(done, "r.json: No space left")
    assert "Win rate" in done.out and [path.name for path in scratch.iterdir()] == [
        "r.json.partial"
    ]
    again = cli(*command)
    assert "Going on" in again.err and again.out == done.out
    assert [path.name for path in scratch.iterdir()] == ["r.json"]


def test_closed_outputs_do_not_cost_the_result(scratch):
    flags = ["eval", "needle", "--agent", "heuristic", "--deals", "1-20", "--json", "r.json"]
    with subprocess.Popen(
        [*COMMAND, *flags], stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as child:
        child.stdout.close()
    assert len(Evaluation.load("r.json").games) == 20


@pytest.mark.parametrize("line", ["int('x')", "open('nowhere')"])
def test_a_bug_in_a_policy_is_not_shown_as_a_mistake(scratch, monkeypatch, line):
    monkeypatch.delitem(sys.modules, "buggy", raising=False)
    (scratch / "buggy.py").write_text(f"def policy(observations, masks): return {line}")
    with pytest.raises((ValueError, OSError), match=r"invalid literal|nowhere"):
        cli("eval", "needle", "--agent", "buggy:policy", "--deals", 1)


def test_reading_a_result_takes_memory_for_its_size_alone():
    tracemalloc.start()
    read_text(DATA / "result-1.json", 2**32)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**26
