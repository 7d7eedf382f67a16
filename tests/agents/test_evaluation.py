import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reference
from solitaire_agents import evaluate, load_agent
from solitaire_agents.evaluation import rollouts as playing
from solitaire_agents.evaluation.intervals import mcnemar_p, paired_interval, wilson_interval
from solitaire_agents.policies.weights import PRETRAINED
from solitaire_env import deal_numbers
from solitaire_env.deals.lists import read_deals
from solitaire_env.games.game import NEEDLE
from support import DATA, assert_refused, cli, make, python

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
                self.rows[slot].append(NEEDLE.action_to_move(action))
            return actions

    monkeypatch.setattr(playing, "BATCH", 3)
    result = evaluate(recorder := Recorder(), "needle", deals="1-8")
    assert (result.observation, result.prune) == ("grid", True)
    for game, recorded in zip(result.games, recorder.games, strict=True):
        assert game["moves"] == recorded[: len(game["moves"])]


def test_each_agent_beats_the_one_before(game):
    agents = [("random", None), ("heuristic", None), ("pretrained", None), ("pretrained", 16)]
    wins = [evaluate(a, game, deals="10001-10300", beam=b, prune=True).wins for a, b in agents]
    assert wins[0] < wins[1] < wins[2] <= wins[3]
    assert wins[2] > (250 if game == "simple-simon" else 294)


def test_a_beam_rescues_a_weaker_agent_and_its_wins_replay(game):
    weaker = PRETRAINED / f"{game}-solver.safetensors"
    deals = [6, *deal_numbers(game, "validation:medium")[:6]]
    greedy, searched = (evaluate(weaker, game, deals=deals, beam=beam) for beam in (None, 8))
    assert searched.wins > greedy.wins
    for one in searched.games:
        assert reference.replays(reference.deal(game, one["deal"]), one["moves"]) == one["won"]


def test_the_pretrained_agent_plays_a_single_env(game):
    agent = load_agent(game)
    env = make(game, observation=agent.observation, prune=agent.prune)
    (observation, info), moves = env.reset(options={"deal": 10001}), []
    while info["action_mask"].any() and len(moves) < 500:
        action = agent(observation, info["action_mask"])
        moves.append(env.action_to_move(action))
        observation, *_, info = env.step(action)
    assert moves == evaluate(agent, game, deals=[10001]).games[0]["moves"]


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


def test_compare_pairs_the_shared_deals(result, tmp_path):
    (tmp_path / "mine.py").write_text("def first(observations, masks): return masks.argmin(1)")
    cli("eval", "needle", "--agent", "mine:first", "--deals", "10091-10200", "--json", "b.json")
    assert cli("compare", "a.json", "b.json", "--markdown", "t.md", "--plot", "t.png").code == 0
    won = sum(game["won"] for game in result["games"][90:])
    assert f"| pretrained | mine:first | 10 | {won} | 0 |" in (tmp_path / "t.md").read_text()
    assert (tmp_path / "t.png").read_bytes().startswith(b"\x89PNG")
    cli("eval", "simple-simon", "--agent", "random", "--deals", "1", "--json", "c.json")
    assert_refused(cli("compare", "a.json", "c.json"), "c.json is of simple-simon")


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


@given(
    st.lists(st.integers(1, 10**22), min_size=1, unique=True),
    st.sampled_from(["\n", "\r\n", ", ", ";", "\t", "\u00a0", " # fine\n\n"]),
    st.sampled_from(["", "deal\n", "My 20 best deals\n", "# 7\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_deal_files_as_people_save_them(tmp_path, deals, separator, title, encoding):
    (tmp_path / "deals").write_bytes((title + separator.join(map(str, deals))).encode(encoding))
    assert list(read_deals(NEEDLE, tmp_path / "deals")) == deals


def test_deal_ranges():
    assert read_deals(NEEDLE, "3 - 5, 9,4") == read_deals(NEEDLE, "3\u20135;9") == [3, 4, 5, 9]
    assert read_deals(NEEDLE, "Test") == range(1, 10001)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--deals", "1-10000001"], "at most 10,000,000"),
        (["--deals", "1-" + "9" * 40], "at most 10,000,000"),
        (["--deals", "train"], "too large"),
        (["--deals", "9-3"], "backwards"),
        (["--deals", "0"], "start at 1"),
        (["--deals", "-4"], "not a deal number"),
        (["--deals", "10,001"], "unclear"),
        (["--deals", ""], "no deal numbers"),
        (["--deals", "nowhere.txt"], "cannot find"),
        (["--beam", "4"], "needs a trained agent"),
        (["--beam", "0"], "width must be"),
        (["--observation", "pixels"], "observation must be"),
        (["--json", "."], "cannot write"),
        (["--agent", "best"], "unknown agent"),
        (["--agent", "no_such_module:policy"], "cannot import"),
        (["--agent", "math:pi"], "cannot be called"),
        (["--agent", "pretrained", "--observation", "grid"], "reads the 'features'"),
        (["--agent", "pretrained", "--beam", "2", "--no-prune"], "without pruning"),
    ],
)
def test_a_mistake_gets_one_message(flags, message):
    assert_refused(cli("eval", "needle", "--agent", "random", *flags), message)
