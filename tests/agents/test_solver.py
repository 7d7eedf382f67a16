import json
import lzma
import random
import signal
import threading

import pytest

import reference
from reference import position, suit_run
from solitaire_agents import solve
from solitaire_agents.evaluation.intervals import wilson_interval
from solitaire_agents.evaluation.replay import check_wins
from solitaire_agents.files import locked
from solitaire_agents.search.compiled import exhaustive
from solitaire_agents.search.compiled.ordering import orders_for
from solitaire_agents.search.solver import Budget, Solver
from solitaire_env import Simulator, deal_numbers
from solitaire_env.deals import TIERS, known_deals
from solitaire_env.games import GAMES, find_game
from solitaire_env.games.record import rules_record
from support import (
    ROOT,
    any_position,
    any_rules,
    assert_refused,
    cli,
    conformance,
    needs_conformance,
    python,
    signal_when,
)


def exhaust(start):
    """The exhaustive search alone: its status, line and size."""
    game = find_game(start.game)
    roots = Simulator(game).read([start.text()]).reshape(52, -1)
    search = exhaustive.new_search(rules_record(game), orders_for(game)[0], 300_000)
    exhaustive.begin(search, roots)
    status, stored = exhaustive.run(search, 300_000)
    line = exhaustive.winning_line(search, roots) if status == exhaustive.WON else []
    return status, [game.move_names[action] for action in line], stored


def endgame(game, rng):
    """A position shortly before the end of a game that went well, badly, or well and then badly."""
    deal = rng.randrange(10**6, 10**9)
    line = solve(game, deal=deal, positions=3000).moves
    path = [reference.deal(game, deal)]
    for move in line[: rng.choice([0, 20, len(line)])]:
        path.append(path[-1].play(move))
    seen = {here.key() for here in path}
    while len(path) < 150 and (moves := path[-1].pruned_moves(seen)):
        path.append(path[-1].play(rng.choice(moves)))
        seen.add(path[-1].key())
    return rng.choice(path[-15:])


def test_verdicts_equal_a_brute_force_search(game):
    rng, verdicts = random.Random(0), []
    while min(verdicts.count(True), verdicts.count(False)) < 5 or len(verdicts) < 15:
        start = endgame(game, rng)
        winnable, positions = reference.brute_force(start, 300)
        if winnable is None:
            continue
        solution, (status, line, stored) = solve(game, board=start.text()), exhaust(start)
        assert solution.verdict == ("winnable" if winnable else "unwinnable")
        assert status == (exhaustive.WON if winnable else exhaustive.EXHAUSTED)
        assert (
            reference.replays(start, solution.moves) == reference.replays(start, line) == winnable
        )
        assert winnable or stored == positions or (game == "needle" and stored < positions)
        verdicts.append(winnable)


def test_the_exhaustive_search_proves_nothing_against_a_known_win(game):
    for deal in deal_numbers(game, "validation:hard")[:3]:
        start = reference.deal(game, deal)
        status, line, stored = exhaust(start)
        assert (
            stored > 300_000 if status == exhaustive.SEARCHING else reference.replays(start, line)
        )


def test_verdicts_equal_a_brute_force_search_under_any_rules():
    rng, verdicts, pruned = random.Random(0), [], 0
    while min(verdicts.count(True), verdicts.count(False)) < 20:
        start = any_position(any_rules(rng), rng)
        winnable, positions = reference.brute_force(start, 80)
        if winnable is None or positions < 5:
            continue
        status, line, stored = exhaust(start)
        assert status == (exhaustive.WON if winnable else exhaustive.EXHAUSTED)
        assert reference.replays(start, line) == winnable
        assert (
            winnable
            or stored == positions
            or (start.rules.foundation == "card" and stored < positions)
        )
        if len(verdicts) % 10 == 0:
            assert reference.replays(start, solve(start.game, board=start.text()).moves) == winnable
        verdicts.append(winnable)
        pruned += not winnable and stored < positions
    assert pruned > 0


def test_freecell_deal_11982_is_lost_and_its_neighbours_are_won():
    verdicts = [
        solve("freecell", deal=deal, positions=10**6).verdict for deal in (11981, 11982, 11983)
    ]
    assert verdicts == ["winnable", "unwinnable", "winnable"]


@pytest.mark.parametrize("budget", [{"positions": 2.5}, {"seconds": "1"}, {"megabytes": True}])
def test_a_budget_must_be_a_number_of_its_kind(budget):
    with pytest.raises(ValueError, match=f"budget in {next(iter(budget))} must be"):
        solve("needle", deal=1, **budget)


def test_a_second_run_into_the_same_file_is_refused(scratch):
    with locked(scratch / ".out.partial.lock", ""):
        assert_refused(cli("solve", "needle", "--deals", 1, "--json", "out"), "another process")


@needs_conformance
def test_recorded_wins_and_losses():
    for row in conformance("wins"):
        start = reference.deal(row["game"], row["deal"])
        assert reference.replays(start, solve(row["game"], deal=row["deal"], positions=10**6).moves)
    for row in conformance("unwinnable"):
        status, _, stored = exhaust(reference.deal(row["game"], row["deal"]))
        assert (status, stored) == (exhaustive.EXHAUSTED, row["positions"])
        assert known_deals(GAMES["simple-simon"])[row["deal"]].verdict == "unwinnable"


def test_deal_6_has_four_positions():
    assert reference.brute_force(reference.deal("simple-simon", 6), 99) == (False, 4)
    assert solve("simple-simon", deal=6).verdict == "unwinnable"


def test_finished_positions(game):
    assert solve(game, board=position(game).text()).verdict == "winnable"
    assert solve("simple-simon", deal=46).verdict == "unwinnable"


def test_a_spent_budget_or_a_stop_gives_unknown(game):
    solution = solve(game, deal=1, positions=20)
    assert (solution.verdict, solution.moves, solution.positions) == ("unknown", [], 20)
    assert solve(game, deal=1, seconds=1e-9).verdict == "unknown"
    stop = threading.Event()
    solver = Solver(GAMES[game], stop)
    stop.set()
    assert solver.solve(Simulator(game).deal([1])[0], Budget()).verdict == "unknown"


def test_a_budget_only_says_when_to_stop(game):
    for deal in range(10001, 10006):
        timed, counted = (
            solve(game, deal=deal, seconds=100),
            solve(game, deal=deal, positions=10**7),
        )
        assert timed == counted and timed.verdict != "unknown"


def test_no_budget_pays_for_compiling():
    code = """
import gc
from numba.core.dispatcher import Dispatcher
from solitaire_agents.search import solver
from solitaire_env import Simulator
from solitaire_env.games import GAMES

def compiled():
    return sum(len(one.signatures) for one in gc.get_objects() if isinstance(one, Dispatcher))

ready, budget = solver.Solver(GAMES["simple-simon"]), solver.Budget(positions=100_000)
[position] = Simulator("simple-simon").deal([4])
before, solver.beam.MOST_WIDTH = compiled(), 1
print(ready.solve(position, budget).verdict)
solver.beam.MOST_WIDTH = 0  # now the exhaustive search must find the win
print(ready.solve(position, budget).verdict, compiled() - before)
"""
    assert python(code).split() == ["winnable", "winnable", "0"]


def test_running_out_of_memory_proves_nothing():
    lost = deal_numbers("simple-simon", "validation")[:400]
    lost = [
        deal for deal in lost if known_deals(GAMES["simple-simon"])[deal].verdict == "unwinnable"
    ]
    largest = max(
        lost, key=lambda deal: solve("simple-simon", deal=deal, positions=50_000).positions
    )
    assert solve("simple-simon", deal=largest, megabytes=0.05).verdict == "unknown"


def test_a_board_is_solved_from_the_command_line(tmp_path):
    (tmp_path / "board").write_text(position("simple-simon", "KS", suit_run("S", "Q")).text())
    done = cli("solve", "simple-simon", "--board", tmp_path / "board", "--json", tmp_path / "out")
    [decision] = json.loads((tmp_path / "out").read_text())["games"]
    assert (decision["deal"], decision["verdict"], decision["moves"]) == (-1, "winnable", ["QS-1"])
    assert "QS-1" in done.out


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
@pytest.mark.slow
def test_a_stopped_run_goes_on(tmp_path, number, code):
    command = ("solve", "simple-simon", "--deals", "10001-10400", "--positions", 500, "--json")
    out, journal = tmp_path / "out", tmp_path / "out.partial"

    def has_progress():
        return journal.exists() and journal.read_text().count("\n") > 3

    assert signal_when(has_progress, number, *command, out).code == code
    assert_refused(cli(*command, out, "--positions", 501), "another game, agent, budget")
    heading, first, *rest = journal.read_text().splitlines()
    kept = json.loads(first) | {"positions": 12345}  # shows that it is not solved again
    journal.write_text("\n".join([heading, json.dumps(kept), *rest])[:-5])
    assert cli(*command, out).code == cli(*command, tmp_path / "whole", "--threads", 1).code == 0
    resumed, whole = (json.loads(path.read_text())["games"] for path in (out, tmp_path / "whole"))
    assert resumed == [kept if one["deal"] == kept["deal"] else one for one in whole]
    assert not journal.exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "either --deals or --board"),
        (["--deals", 1, "--seconds", 1, "--positions", 9], "not both"),
        (["--deals", 1, "--seconds", "nan"], "positive number"),
        (["--deals", 1, "--positions", 0], "positive number"),
        (["--board", "nowhere"], "nowhere: No such file"),
    ],
)
def test_a_mistake_gets_one_message(flags, message):
    assert_refused(cli("solve", "needle", *flags), message)


@pytest.mark.parametrize("game", reference.SHIPPED | reference.WIDER)
@pytest.mark.slow
def test_every_published_win_replays_and_the_tiers_divide_them(game):
    facts, wins = known_deals(GAMES[game]), []
    paths = (ROOT / f"seeds/solutions/{game}{part}.txt.xz" for part in ("", "-challenge"))
    for path in filter(lambda path: path.exists(), paths):
        lines = lzma.decompress(path.read_bytes()).decode().splitlines()[1:]
        wins += [(int(deal), moves) for deal, *moves in map(str.split, lines)]
    check_wins(GAMES[game], wins)
    published = {deal: fact.moves for deal, fact in facts.items() if fact.verdict == "winnable"}
    assert {deal: len(moves) for deal, moves in wins} == published
    if game in reference.ENV_IDS:
        assert list(facts) == [*range(1, 12001), *deal_numbers(game, "challenge")]
        assert published.keys() >= set(deal_numbers(game, "challenge"))
    else:
        assert list(facts) == [*range(1, 1001), *range(10001, 11001)]
    tiers = [deal for tier in TIERS for deal in deal_numbers(game, f"test:{tier}")]
    assert sorted(tiers) == deal_numbers(game, "test:winnable")


def test_the_solver_still_finds_what_is_published(game):
    for deal in range(10001, 10041):
        fact, solution = known_deals(GAMES[game])[deal], solve(game, deal=deal, positions=10**6)
        assert solution.verdict == fact.verdict


@pytest.mark.parametrize(
    ("game", "published"),
    [
        ("freecell", 0.99998881),
        ("bakers-game", 0.75053),
        ("seahaven-towers", 0.89332),
        ("beleaguered-castle", 0.68170),
        ("streets-and-alleys", 0.51187),
    ],
)
def test_the_solver_gives_the_stored_verdicts_which_agree_with_blake_and_gents(game, published):
    known = known_deals(GAMES[game])
    solved = {
        deal: solve(game, deal=deal, positions=20_000).verdict for deal in range(10001, 10021)
    }
    decided = {deal: verdict for deal, verdict in solved.items() if verdict != "unknown"}
    assert len(decided) >= 14 and all(known[deal].verdict == decided[deal] for deal in decided)
    verdicts = [fact.verdict for fact in known.values()]
    least, most = verdicts.count("winnable"), len(verdicts) - verdicts.count("unwinnable")
    assert (
        wilson_interval(least, len(verdicts))[0]
        < published
        < wilson_interval(most, len(verdicts))[1]
    )
