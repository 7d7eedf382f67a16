"""With no options, an agent plays as well as it can, and an evaluation says so."""

import itertools
import json
import lzma
import random

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.wrappers import NormalizeObservation
from hypothesis import given

import reference
from solitaire_agents import CardGraph, compare, evaluate, load_agent, tree_search
from solitaire_env import Simulator
from solitaire_env.games import GAMES, find_game
from solitaire_env.players import PositionReader, RecentGames
from support import OBSERVATIONS, assert_refused, cli, examples, games, make, randoms, wider_games

DEALS = range(10001, 10013)


def moves_of(result):
    return [game["moves"] for game in result.games]


@pytest.mark.parametrize("observation", OBSERVATIONS)
@pytest.mark.parametrize(
    "name", ["needle", "freecell", "klondike", "yukon", "simple-simon-mini", "spider"]
)
def test_in_a_plain_env_an_agent_plays_its_pruned_games_one_after_another(name, observation):
    agent, env = load_agent(name), gym.make(GAMES[name].env_id, observation=observation)
    for record in evaluate(agent, name, deals=DEALS[:4], prune=True).games:
        shown, info = env.reset(options={"deal": record["deal"]})
        for move in record["moves"][:500]:  # about as many positions as it remembers
            action = agent(shown, info["action_mask"])
            assert env.unwrapped.action_to_move(action) == move
            shown, *_, info = env.step(action)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize(("name", "observation"), [("needle", "cards"), ("klondike", "grid")])
def test_so_it_does_in_batches_that_start_new_games(name, observation, mode):
    agent, won = load_agent(name, "heuristic"), {}
    options = {"deals": DEALS, "deal_order": "sequential", "observation": observation}
    envs = gym.make_vec(
        GAMES[name].env_id, 6, autoreset_mode=mode, max_episode_steps=300, **options
    )
    shown, info = envs.reset(seed=0)
    while len(won) < len(DEALS):
        shown, _, terminated, truncated, info = envs.step(agent(shown, info["action_mask"]))
        final, ended = info.get("final_info", info), terminated | truncated
        won |= dict(zip(final["deal"][ended], final["is_success"][ended], strict=True))
    assert won == {one["deal"]: one["won"] for one in evaluate(agent, name, deals=DEALS).games}


@pytest.mark.parametrize("observation", ["cards", "grid"])
def test_an_agent_inside_a_function_follows_rows_that_drop_out(observation):
    agent, options = load_agent("klondike"), {"deals": DEALS, "observation": observation}
    expected = moves_of(evaluate(agent, "klondike", deals=DEALS))
    for prune in None, False:
        played = evaluate(lambda *both: agent(*both), "klondike", prune=prune, **options)
        assert [a[: len(b)] for a, b in zip(moves_of(played), expected, strict=True)] == expected


@examples(60)
@given(games | wider_games, randoms)
def test_a_player_works_out_the_pruned_mask_from_any_observation(rules, rng):
    game, kind = find_game(rules), rng.choice(OBSERVATIONS)
    plain, pruned = make(rules, observation=kind), make(rules, prune=True)
    reader, recent = PositionReader(game), RecentGames(game)
    options = {"deal": rng.randint(1, 10**6)}
    (shown, info), (cards, _) = plain.reset(options=options), pruned.reset(options=options)
    for _ in range(40):
        if not len(allowed := np.flatnonzero(pruned.action_masks())):
            break
        positions = reader.positions(shown[None], kind)
        assert np.array_equal(Simulator(rules).observe(positions.reshape(1, -1), "cards")[0], cards)
        keys = Simulator(rules).keys(positions).tolist()
        fresh = recent.fresh_moves(positions, keys, info["action_mask"][None])
        assert np.array_equal(np.flatnonzero(fresh), allowed)
        recent.note_moves(np.array([rng.choice(allowed)]))  # which need not be the one played
        action = rng.choice(allowed)
        (shown, *_, info), cards = plain.step(action), pruned.step(action)[0]


def playing(agent, game, deal, observation):
    """A game that makes a move each time that it is asked to, and gives the action."""
    env = gym.make(GAMES[game].env_id, observation=observation, max_episode_steps=150)
    (shown, info), is_over = env.reset(options={"deal": deal}), False
    while not is_over:
        yield (action := int(agent(shown, info["action_mask"])))
        shown, _, terminated, truncated, info = env.step(action)
        is_over = terminated or truncated


@pytest.mark.parametrize("observation", ["cards", "grid"])
@pytest.mark.parametrize("game", ["klondike", "simple-simon", "spider-1-suit"])
def test_one_agent_plays_several_envs_in_any_turns_as_an_agent_each_would(game, observation):
    deals, rng, agent = [*DEALS[:5], DEALS[0]], random.Random(0), load_agent(game)
    alone = [list(playing(load_agent(game), game, deal, observation)) for deal in deals]
    games = {row: playing(agent, game, deal, observation) for row, deal in enumerate(deals[:5])}
    together = [[] for _ in deals]
    while games:
        row = rng.choice(list(games))
        together[row] += (moves := list(itertools.islice(games[row], rng.choice([1, 1, 40]))))
        if not moves:
            del games[row]
    together[5] = list(playing(agent, game, deals[5], observation))  # a deal that it has met
    assert together == alone


@pytest.mark.parametrize("observation", ["cards", "grid"])
def test_and_so_it_does_with_the_rows_of_a_batch_shuffled(observation):
    agent, rng = load_agent("klondike"), np.random.default_rng(0)

    def shuffled(observations, masks):
        order = rng.permutation(len(masks))
        return agent(observations[order], masks[order])[order.argsort()]

    options = {"deals": "10001-10040", "observation": observation, "prune": False}
    expected = evaluate(load_agent("klondike"), "klondike", **options)
    assert evaluate(shuffled, "klondike", **options).games == expected.games
    assert expected.wins > 12


@pytest.mark.parametrize(
    ("game", "env"),
    [
        ("needle", lambda: NormalizeObservation(gym.make("Needle-v0", observation="features"))),
        ("klondike", lambda: NormalizeObservation(gym.make("Klondike-v0", observation="grid"))),
        ("needle", lambda: gym.make("Haystack-v0", observation="features")),
        ("spider-2-suits", lambda: gym.make("Spider1Suit-v0")),
        ("spider-1-suit", lambda: gym.make("Spider2Suits-v0", observation="grid")),
        ("bakers-game", lambda: gym.make("FreeCell-v0")),
    ],
)
def test_an_agent_refuses_what_is_not_its_game(game, env):
    agent, env = load_agent(game), env()
    shown, info = env.reset(seed=0)
    with pytest.raises(ValueError, match=f"plays {game}.*other rules"):
        for _ in range(20):
            shown, *_, info = env.step(agent(shown, info["action_mask"]))


def first_move(observations, masks):
    return masks.argmax(axis=1)


@pytest.mark.parametrize("name", ["needle-mini", "simple-simon-mini"])
def test_evaluate_reports_what_a_player_can_do(name):
    def rates(policy):
        results = (evaluate(policy, name, prune=prune) for prune in (None, True, False))
        return [result.win_rate for result in results]

    default, pruned, plain = rates(first_move)
    assert plain + 0.1 < pruned <= default < pruned + 0.03
    default, pruned, plain = rates("random")
    assert pruned + 0.1 < plain == pytest.approx(default, abs=0.03)


def test_the_report_and_the_file_say_how_it_was_played(scratch):
    done = cli(
        "eval",
        "needle-mini",
        "--agent",
        f"{__name__}:first_move",
        "--deals",
        "1-9",
        "--json",
        "a.json",
    )
    assert "prune=auto" in done.out and " auto " in cli("compare", "a.json").out
    stored = json.loads((scratch / "a.json").read_text())
    assert (stored["prune"], stored["avoid_repeats"]) == (False, True)


def test_by_default_a_legal_move_that_repeats_is_no_loss():
    moves = iter(["KS-2", "KS-1", "KS-F"])
    board = reference.position("needle", "KS").text()
    assert evaluate(lambda _: [next(moves)], "needle", boards=[board], observation="text").wins == 1


class Guide:
    observation, reward = "features", "shaped"

    def __init__(self, value=0.0, **attributes):
        self.value = value
        vars(self).update(attributes)

    def logits_and_values(self, observations, masks):
        return masks * 1.0, np.full(len(masks), self.value)


@pytest.mark.parametrize("way", ["beam", "guesses", "simulations"])
def test_a_search_refuses_a_guide_that_would_mislead_it(way):
    guides = {"not finite": Guide(np.nan), "`reset`": Guide(reset=print)}
    guides |= {} if way == "beam" else {"reward of your own": Guide(reward="custom")}
    for message, guide in guides.items():
        with pytest.raises(ValueError, match=message):
            evaluate(guide, "needle", deals=[10001], **{way: 2})
    with pytest.raises(ValueError, match="reward of your own"):
        tree_search(Guide(reward="custom"), "needle", Simulator("needle").deal([1]))


def test_a_users_own_search_carries_its_label():
    first_move.search = "my search"
    assert evaluate(first_move, "needle-mini", deals=[1]).search == "my search"
    del first_move.search


def last_listed(prompts):
    return [prompt.split()[-1] for prompt in prompts]


def test_ways_of_asking_are_recorded_and_kept_apart():
    options = {"deals": DEALS, "observation": "text", "name": "model"}
    results = [evaluate(last_listed, "needle-mini", retries=count, **options) for count in (0, 2)]
    compared = compare(results)
    assert [(one.retries, one.list_moves) for one in results] == [(0, True), (2, True)]
    assert [one.runs for one in compared.methods] == [1, 1] and "retries=2" in str(compared)
    arrays = results[0].arrays("text")
    assert arrays["observations"][0].startswith(reference.deal("needle-mini", DEALS[0]).text())


def test_the_same_result_twice_is_one_run(scratch):
    result = evaluate("heuristic", "needle", deals=DEALS)
    result.save("a.json"), result.save("a.json.xz")
    again = evaluate("heuristic", "needle", deals=random.Random(0).sample(DEALS, 6), seed=1)
    [method] = compare(["a.json", "a.json.xz", again]).methods
    assert (method.runs, method.ci95) == (1, result.ci95)


@pytest.mark.parametrize("name", ["a.json", "a.json.xz"])
@pytest.mark.parametrize(
    "claim", [{"mean_score": 51.0}, {"losses": {"move_limit": 12}}, {"losses": {"dead_end": 1}}]
)
def test_edited_figures_are_found_by_the_replay(scratch, name, claim):
    evaluate("random", "needle", deals=DEALS, prune=True).save(name)
    opener = lzma.open if name.endswith("xz") else open
    with opener(name, "rt") as file:
        document = json.load(file)
    with opener(name, "wt") as file:
        json.dump(document | claim, file)
    assert_refused(cli("compare", name), f"claims (a|the) {next(iter(claim))}")


def test_an_edit_that_matters_only_with_unseen_cards_counts(monkeypatch):
    pool = CardGraph.pool

    def edited(self, cards, in_play, movable):
        return pool(self, cards, in_play, movable) * (1 + self.game.has_unseen)

    simulator, graph = Simulator("klondike"), CardGraph("klondike", 1)
    positions = simulator.deal([1])
    inputs = [
        *map(torch.tensor, (simulator.observe(positions, "features"), simulator.masks(positions)))
    ]
    before = graph(*inputs)[1]
    monkeypatch.setattr(CardGraph, "pool", edited)
    assert not torch.allclose(graph(*inputs)[1], before)
