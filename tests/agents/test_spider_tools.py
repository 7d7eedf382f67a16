"""The agents and the tools, on games with a talon or copies."""

import os
import random

import gymnasium
import numpy as np
import pytest
import torch

import reference
from samples import is_compiled
from solitaire_agents import CardGraph, Evaluation, evaluate, load_agent, solve, train
from solitaire_agents.policies.guide import Guide
from solitaire_agents.search.planning import Planner
from solitaire_agents.training.recipes.recipe import EnvSection, read_recipe
from solitaire_agents.training.recipes.resolving import resolved
from solitaire_agents.training.tasks.curriculum import CurriculumVecEnv
from solitaire_env import SolitaireVectorEnv
from solitaire_env.games import find_game
from support import (
    assert_refused,
    cli,
    make_at,
    played_into,
    random_actions,
    reshuffled,
    spider_rules,
)

pytestmark = pytest.mark.usefixtures("scratch")
SMALL = {"base": "spider-2-suits", "ranks": 3, "columns": 5, "face_down": [1] * 5}
SMALL |= {"deal_on_empty": True, "deal": [1, 2, 3, 4, 5] * 2 + ["R"] * 14}


@pytest.mark.parametrize(
    "keys", [{"copies": 1}, {"copies": 2, "suits": 2}, {"copies": 4, "suits": 1}], ids=str
)
def test_the_solver_agrees_with_brute_force(keys):
    rng, verdicts, wanted = random.Random(0), [], int(os.environ.get("SOLVER_TRIALS", 12))
    while min(verdicts.count(True), verdicts.count(False)) < wanted:
        here = played_into(spider_rules(rng, columns=4, ranks=rng.randint(2, 4), **keys), rng)
        board = f"{here.text()}# every card is face up"
        solution = solve(here.game, board=board, positions=200_000)
        if solution.verdict == "winnable":
            assert reference.replays(here, solution.moves)
            verdicts.append(True)
        elif (winnable := reference.brute_force(here, 1000)[0]) is not None:
            assert (solution.verdict, winnable) == ("unwinnable", False), here
            verdicts.append(False)


@pytest.mark.parametrize("game", ["spider-2-suits", "scorpion"])
def test_the_compiled_network_is_the_torch_one(game):
    envs, rng = SolitaireVectorEnv(game, 8, observation="features"), np.random.default_rng(0)
    info = envs.reset(seed=0)[1]
    for _ in range(2):
        shown, *_, info = envs.step(random_actions(info["action_mask"], rng))
    network, given = CardGraph(game, 2), (torch.tensor(shown), torch.tensor(envs.action_masks()))
    assert given[1][:, -1].any() and is_compiled(network, *given)
    compiled, network.compiled = network(*given), False
    torch.testing.assert_close(compiled, network(*given), atol=1e-4, rtol=1e-4)


@pytest.mark.slow
def test_a_small_spider_is_learned_searched_and_stored():
    settings = {"network.rounds": 2, "env.num_envs": 64, "validation": {"times": 1, "deals": 5}}
    agent, deals = train(SMALL, "run", steps=12_000, settings=settings).agent(), "10001-10100"
    luck = evaluate("random", SMALL, deals=deals, prune=True).wins
    for options in {}, {"guesses": 2}, {"simulations": 4}, {"observation": "grid"}:
        result = evaluate(agent, SMALL, deals=deals, **options)
        assert result.wins > luck + 10
    assert all(
        reference.replays(reference.deal(rules_of(result), one["deal"]), one["moves"])
        for one in result.games
        if one["won"]
    )
    result.save("a.json.xz")
    assert Evaluation.load("a.json.xz") == result
    assert len(result.arrays()["actions"]) == sum(len(one["moves"]) for one in result.games)


def rules_of(result):
    return reference.Rules(**result.rules | {"deal": SMALL["deal"]})


@pytest.mark.parametrize("game", ["spider-1-suit", "spiderette"])
def test_the_commands_play_it(game, scratch):
    assert (
        cli("eval", game, "--agent", "heuristic", "--deals", "10001-10003", "--json", "a.json").code
        == 0
    )
    assert cli("compare", "a.json", "--against", "random").code == 0
    assert cli("review", "a.json", "--positions", 500, "--html", "a.html").code == 0
    assert ": deal" in cli("watch", game, "--result", "a.json", "--deal", 10001).out
    assert "The move deal" in cli("rules", game).out
    played = cli("play", game, "--deal", 10001, typed="hint\ndeal\nmoves\nundo\nboard\n")
    assert "Hint: " in played.out and "Moves: 1" in played.out and "Talon: <??>" in played.out


def test_the_generalist_says_why_it_cannot_play():
    assert_refused(cli("eval", "mrs-mop", "--agent", "generalist"), "copies = 2")


def test_two_decks_train_with_their_own_step_limit_unless_told_otherwise():
    def limit(game, **settings):
        return resolved(find_game(game), read_recipe("3min"), settings).env.max_episode_steps

    assert (limit("spider"), limit("spiderette")) == (1000, 250)
    assert limit("spider", env={"max_episode_steps": 250}) == 250


def test_games_like_spider_train_with_little_patience_but_only_under_the_shaped_reward():
    def options(game, **env):
        found = resolved(find_game(game), read_recipe("3min"), {"env": env}).env
        return found.patience, found.step_cost

    assert options("spiderette") == options("mrs-mop") == (40, 0.002)
    assert options("simple-simon") == options("spider", reward="win") == (0, 0)
    assert options("spider", patience=0) == (0, 0.002)


def test_moves_with_no_progress_cost_their_steps_and_then_the_game():
    board = reference.position(
        reference.Rules(columns=4, ranks=3, suits=2, foundation="suit", move="same-suit-run"),
        "JC KC",
        "JH KH",
        "QC QH",
    )
    options = EnvSection(num_envs=1, boards=[board.text()], prune=False, patience=3, step_cost=0.5)
    env = CurriculumVecEnv(game := find_game(board.game), options)
    start = env.reset()
    steps = [env.step(np.array([game.label_of(move)])) for move in ["QH-2", "QH-1", "QH-2", "QH-1"]]
    assert [bool(step[2][0]) for step in steps] == [False, False, False, True]
    assert steps[1][1] + steps[2][1] == pytest.approx(-1)
    observations, _, _, [info] = steps[-1]
    assert not info["is_success"] and not info["TimeLimit.truncated"]
    assert np.array_equal(observations, start)


@pytest.mark.parametrize(
    ("game", "least"),
    [
        ("spider", 4),
        ("spider-2-suits", 22),
        ("spider-1-suit", 34),
        ("spiderette", 2),
        ("scorpion", 1),
    ],
)
@pytest.mark.slow
def test_the_shipped_agents_win_what_the_heuristic_cannot(game, least):
    ours, theirs = (evaluate(one, game, deals="10001-10040") for one in ("pretrained", "heuristic"))
    assert ours.wins >= least and ours.wins >= theirs.wins and ours.mean_score > theirs.mean_score
    won = next(one for one in ours.games if one["won"])
    assert reference.replays(reference.deal(game, won["deal"]), won["moves"])


def test_a_plan_does_not_depend_on_the_unseen_cards():
    rng, game, longest = random.Random(0), find_game("spider"), 0
    for _ in range(8):
        here, lines = played_into("spider", rng), []
        for position in here, reshuffled(here, rng):
            planner, env = Planner(load_agent(game).as_guide(), game, 8, 0), make_at(position)
            seen, line, unseen = env.set_state(env.get_state())[0], [], env.board().count("<")
            while env.board().count("<") == unseen and env.action_masks().any() and len(line) < 40:
                [action] = planner(seen[None], env.action_masks()[None])
                seen, line = env.step(action)[0], [*line, action]
            lines.append(line)
        assert lines[0] == lines[1]
        longest = max(longest, len(line))
    assert longest > 2


# The nearest move that turns a card up is many moves away, and some of those are unlikely.
NEARLY_STUCK = """
Foundations: H-0 C-0 D-0 S-0
Talon:
: 7H 5C
: <9D> <QH> <8C> KS QS JH TH JD KC QH KD QD JC AS 4S 3S 2S AS
: KH QD JH
: 2H AH 2D 4C 3C 2C AC 4C 3C 2C JD TC 9C 8S 7S 6H 5H
: <8D> <8H> <4H> KC AD TH 9D 8D 7C 6C 5D 4D 3D TS 9S 8S 7D 6D 5S
: KS QS JS 5S 4S 3S 2S 3H 2H AH JS TD 9H
: <6S> <TS> <AC> KH QC KD QC JC TC 9C 8H 7C 6S 5D 4D 3D 2D AD
: 5C
: <6C> <6D> <9H> 7S 9S 7D 8C 7H 6H 5H 4H 3H
: TD
"""


def turns_a_card_up(planner, moves):
    env = gymnasium.make("solitaire_env:Spider-v0", observation="cards", prune=True).unwrapped
    seen, _ = env.reset(options={"board": NEARLY_STUCK})
    for _ in range(moves):
        [action] = planner(seen[None], env.action_masks()[None])
        seen, _, is_over, _, _ = env.step(action)
        if env.board().count("<") < NEARLY_STUCK.count("<"):
            return True
        assert not is_over
    return False


def test_a_plan_finds_a_far_way_out():
    game = find_game("spider")
    assert turns_a_card_up(Planner(load_agent(game).as_guide(), game, 32, 0), moves=60)


def test_a_stuck_game_is_searched_only_once():
    asked = []

    def no_opinion(_, masks):
        asked.append(len(masks))
        return np.zeros(masks.shape), np.zeros(len(masks))

    planner = Planner(Guide(no_opinion, "features"), find_game("spider"), 2, 0)
    assert not turns_a_card_up(planner, moves=10)
    assert 2000 < sum(asked) < 2 * 2000


@pytest.mark.slow
def test_a_plan_is_the_same_in_any_batch():
    def games(deals, **options):
        return evaluate("pretrained", "spider", deals=deals, **options)

    planned, greedy = games("10001-10004", guesses=6), games("10001-10004")
    assert planned.games != greedy.games
    assert games("10002-10002", guesses=6).games == planned.games[1:2]


@pytest.mark.parametrize(
    ("game", "talon", "columns"),
    [
        (
            "spider-2-suits",
            "AC 2C 3C 4C 5C 6C AH 2H 3H 4H",
            ["KC QC JC TC 9C 8C 7C", "KH QH JH TH 9H 8H 7H 6H 5H"],
        ),
        ("spiderette", "AC 2C 3C", ["KC QC JC TC 9C 8C 7C 6C 5C 4C"]),
    ],
)
def test_the_solver_splits_runs_to_fill_the_gaps_before_a_deal(game, talon, columns):
    lines = ["Talon: " + " ".join(f"<{card}>" for card in talon.split())]
    lines += ["Foundations: H-K D-K S-K"] if game == "spiderette" else []
    lines += [f": {cards}" for cards in columns] + [":"] * (find_game(game).columns - len(columns))
    solution = solve(game, board="\n".join(lines), positions=100_000)
    assert solution.verdict == "winnable" and "deal" in solution.moves
    assert len(solution.moves) <= 27
