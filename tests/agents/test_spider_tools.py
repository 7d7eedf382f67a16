"""The agents and the tools, on games with a talon or copies."""

import os
import random

import numpy as np
import pytest
import torch

import reference
from solitaire_agents import CardGraph, Evaluation, evaluate, solve, train
from solitaire_agents.training.recipes.recipe import read_recipe
from solitaire_agents.training.recipes.resolving import resolved
from solitaire_env import SolitaireVectorEnv
from solitaire_env.games import find_game
from support import assert_refused, cli, played_into, random_actions, spider_rules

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
    assert given[1][:, -1].any()
    compiled, network.compiled = network(*given), False
    torch.testing.assert_close(compiled, network(*given), atol=1e-4, rtol=1e-4)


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
