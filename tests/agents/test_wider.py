"""The agents' tools on games with unseen cards, a stock or a small deck, and on text."""

import os
import random
import re

import numpy as np
import pytest
import torch

import reference
from reference import Rules, position
from samples import is_compiled
from solitaire_agents import (
    CardGraph,
    Evaluation,
    compare,
    evaluate,
    load_agent,
    solve,
    tree_search,
)
from solitaire_env import Simulator
from solitaire_env.deals import known_deals
from solitaire_env.games import find_game
from support import (
    assert_refused,
    cli,
    played_into,
    reshuffled,
    wider_rules,
)


def small_rules(rng):
    ranks, suits = rng.choice([(3, 4), (4, 4), (4, 3), (6, 2)])
    keys = {"ranks": ranks, "suits": suits, "columns": 4, "reserve_limit": rng.choice([0, 0, 1])}
    if rng.random() < 0.6:  # where the most moves are left out
        keys |= {
            "move": "run",
            "foundation": "card",
            "reserve": "stock",
            "empty": rng.choice(["king", "none", "any"]),
        }
    return wider_rules(rng, **keys)


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"move": "pile", "reserve": "none"},
        {"move": "run", "reserve": "stock", "draw": 1, "build": "alternate-colour"},
        {"move": "run", "reserve": "stock", "draw": 3, "build": "alternate-colour"},
        {"reserve": "stack", "reserve_limit": 0},
        {"move": "run", "reserve": "none"},
    ],
    ids=str,
)
def test_the_solver_agrees_with_brute_force_on_small_decks(keys):
    """Each set of keys brings out some of its shortcuts. Only whole comparisons are counted."""
    rng, verdicts = random.Random(0), []
    wanted = int(os.environ.get("SOLVER_TRIALS", 12))
    sizes = {"columns": 4, "ranks": 4, "suits": 4, "foundation": "card"}
    while min(verdicts.count(True), verdicts.count(False)) < wanted:
        here = played_into(wider_rules(rng, **sizes, **keys) if keys else small_rules(rng), rng)
        solution = solve(here.game, board=here.text(), positions=200_000)
        if solution.verdict == "winnable":
            assert reference.replays(here, solution.moves)
            verdicts.append(True)
        elif (winnable := reference.brute_force(here, 1500)[0]) is not None:
            assert (solution.verdict, winnable) == ("unwinnable", False), here
            verdicts.append(False)


def test_a_stock_card_that_nothing_needs_may_still_have_to_wait():
    rules = Rules(
        columns=4,
        reserve="stock",
        empty="none",
        build="same-suit",
        ranks=3,
        deal=["R"] * 8 + [1, 2, 3, 4],
    )
    outcomes = set()
    for rng in map(random.Random, range(150)):
        here = reference.deal(rules, rng.randint(1, 10**6))
        outcomes.add(winnable := reference.brute_force(here, 10**5)[0])
        assert (solve(rules, board=here.text()).verdict == "winnable") == winnable
    assert outcomes == {True, False}


@pytest.mark.parametrize("game", reference.WIDER)
def test_the_shipped_agents_beat_the_baselines_and_win_only_winnable_deals(game):
    deals = range(10001, 10101)
    results = [
        evaluate(one, game, deals=deals, prune=True)
        for one in ("random", "heuristic", "pretrained")
    ]
    assert results[0].wins < results[1].wins <= results[2].wins
    known = known_deals(find_game(game))
    won = [one for one in results[2].games if one["won"]]
    assert all(known[one["deal"]].verdict != "unwinnable" for one in won)
    assert reference.replays(reference.deal(game, won[0]["deal"]), won[0]["moves"])


def test_the_compiled_network_reads_unseen_cards_as_the_module_does():
    simulator, network = Simulator("klondike"), CardGraph.load("klondike")
    positions = simulator.read(
        [played_into("klondike", random.Random(seed)).text() for seed in range(8)]
    )
    inputs = [
        torch.tensor(one)
        for one in (simulator.observe(positions, "features"), simulator.masks(positions))
    ]
    results = []
    for network.compiled in True, False:
        assert is_compiled(network, *inputs) == network.compiled
        logits, values = network(*inputs)
        gradients = torch.autograd.grad(
            logits[inputs[1]].sum() + values.sum(), [*network.parameters()]
        )
        results.append([logits, values, *gradients])
    assert all((a - b).norm() <= 1e-3 * a.norm() for a, b in zip(*results, strict=True))


@pytest.mark.parametrize(
    ("game", "agent", "options"),
    [
        ("klondike", "random", {"prune": True}),
        ("klondike", "pretrained", {"sample": True}),
        ("klondike", "pretrained", {"guesses": 3}),
        ("klondike", "pretrained", {"simulations": 4}),
        ("spiderette", "pretrained", {"guesses": 6}),
    ],
)
def test_every_player_plays_alike_until_an_unseen_card_turns_up(game, agent, options):
    starts = [reference.deal(game, deal) for deal in range(10001, 10007)]
    twins = [reshuffled(start, random.Random(0)) for start in starts]
    first, second = (
        evaluate(agent, game, boards=[one.text() for one in boards], **options).games
        for boards in (starts, twins[::-1])
    )
    for here, ours, theirs in zip(starts, first, second[::-1], strict=True):
        down = here.down
        for move, other in zip(ours["moves"], theirs["moves"], strict=False):
            assert move == other
            if (here := here.play(move)).down != down or move == "deal":
                break


def test_the_fair_search_plays_the_same_whatever_it_remembers(monkeypatch):
    def moves(deals, **options):
        games = evaluate("pretrained", "klondike", deals=deals, **options).games
        return [game["moves"] for game in games]

    together = moves("10001-10003", guesses=10)
    assert together != moves("10001-10003")
    monkeypatch.setattr("solitaire_agents.search.guessing._MOST_REMEMBERED", 0)
    assert moves("10002-10003", guesses=10) == together[1:]


def test_what_would_cheat_or_cannot_play_says_so(scratch):
    for arguments, message in [
        (("--agent", "pretrained", "--beam", 4), "unseen cards.*--guesses"),
        (("--agent", "generalist"), "generalist cannot play Klondike.*face_down"),
        (("--agent", "heuristic", "--guesses", 2), "needs a trained agent"),
        (("--agent", "pretrained", "--guesses", 2, "--sample"), "not both"),
    ]:
        assert_refused(cli("eval", "klondike", *arguments), message)
    assert "sees every card" in cli("solve", "klondike", "--deals", 10001, "--positions", 99).out
    cli("eval", "klondike", "--agent", "heuristic", "--deals", "10001-10004", "--json", "a.json")
    out = cli(
        "review", "a.json", "--positions", 3000, "--agent", "pretrained", "--html", "a.html"
    ).out
    assert "sees every card" in out and "loses;" in out


def test_watch_shows_only_what_the_player_sees():
    out = cli("watch", "klondike", "--agent", "heuristic", "--deal", 10001).out
    first = out.partition("Move 1")[0]
    assert first.count("<??>") == 21
    assert not [card for card in reference.deal("klondike", 10001).down if card in first]


def first_listed(prompts):
    return [re.search("Legal moves: (.*)", prompt)[1].split(",")[0] for prompt in prompts]


@pytest.mark.parametrize("game", ["needle-mini", "klondike"])
def test_a_text_policy_gets_an_ordinary_result(game, scratch):
    result = evaluate(first_listed, game, deals="1-9", observation="text", prune=True)
    assert (
        result.games
        == evaluate(lambda _, masks: masks.argmax(1), game, deals="1-9", prune=True).games
    )
    result.save("text.json")
    assert Evaluation.load("text.json") == result and "first_listed" in str(compare(["text.json"]))


@pytest.mark.parametrize(("retries", "refused"), [(0, 3), (1, 0)])
def test_a_refused_reply_is_asked_for_again_with_its_reason(retries, refused):
    def careless(prompts):
        assert all(prompt.startswith("You are playing") for prompt in prompts)
        return [
            move if "holds no move" in prompt else "\x1b"
            for prompt, move in zip(prompts, first_listed(prompts), strict=True)
        ]

    result = evaluate(
        careless, "needle-mini", deals="1-3", observation="text", prune=True, retries=retries
    )
    assert result.losses.get("illegal_move", 0) == refused


class Ignorant:
    observation, reward = "cards", "win"

    def logits_and_values(self, observations, masks):
        return np.zeros(masks.shape), np.full(len(masks), 0.5)


def test_tree_search_finds_wins_and_dead_ends_with_no_help():
    rules = Rules(columns=4, empty="none", build="same-suit")
    starts = [position(rules, "QS", "KS"), position(rules, "QS KS"), position(rules, "JS QS", "KS")]
    simulator = Simulator(rules)
    positions = simulator.read([start.text() for start in starts])
    policy, values = tree_search(Ignorant(), rules, positions, simulations=16)
    assert (
        policy.dtype == values.dtype == np.float32 and not policy[~simulator.masks(positions)].any()
    )
    assert policy.sum(axis=1) == pytest.approx([1, 0, 1]) and values[:2] == pytest.approx([1, 0])


def test_tree_search_takes_a_module_and_never_reads_unseen_cards():
    simulator, here = Simulator("klondike"), reference.deal("klondike", 10001)
    positions = simulator.read([here.text(), reshuffled(here, random.Random(0)).text()])
    policy, values = tree_search(CardGraph.load("klondike"), "klondike", positions, 16)
    assert np.array_equal(*policy) and values[0] == values[1]
    assert np.array_equal(policy, tree_search(load_agent("klondike"), "klondike", positions, 16)[0])


def test_tree_search_improves_on_a_weak_agent():
    greedy, searched = (
        evaluate(
            Ignorant(), "simple-simon-mini", deals="10001-10060", prune=True, simulations=count
        ).wins
        for count in (None, 64)
    )
    assert searched > 1.5 * greedy


def test_arrays_hold_each_move_with_what_was_seen_before_it():
    result = evaluate("heuristic", "klondike", deals=[10001, 10002])
    arrays, simulator = result.arrays(), Simulator("klondike")
    lengths = [len(game["moves"]) for game in result.games]
    assert arrays["deal"].tolist() == np.repeat([10001, 10002], lengths).tolist()
    assert np.array_equal(
        load_agent("klondike", "heuristic")(arrays["observations"], arrays["masks"]),
        arrays["actions"],
    )
    assert np.array_equal(
        arrays["observations"][:1], simulator.observe(simulator.deal([10001]), "features")
    )
    solved = solve("needle-mini", deal=1).arrays("cards")
    assert solved["won"].all() and solved["rewards"].sum() == 16
