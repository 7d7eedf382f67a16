"""Write the three pages that show the entries in leaderboard/.

With --check it writes nothing. It replays every win, which takes about a minute, and fails if one
is false or if a page is not what the entries make.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

import methods_page
from solitaire_agents.evaluation.entries import (
    RESULT_SUFFIXES,
    Entry,
    Facts,
    SharedFacts,
    listed_games,
    read_entry,
    result_path,
)
from solitaire_agents.evaluation.intervals import paired_interval
from solitaire_agents.evaluation.results import pruning_of
from solitaire_agents.evaluation.tables import Table, escaped
from solitaire_agents.evaluation.verdicts import ceiling, describe_ceiling
from solitaire_agents.policies.policy import GREEDY, Pruning
from solitaire_env.deals.sets import CHALLENGE, DEAL_SETS, TIERS, known_deals
from solitaire_env.errors import BadValueError, UserError
from solitaire_env.files import write_atomically
from solitaire_env.games import Game

ROOT = Path(__file__).parents[1]

OPEN_PAGE = """# Leaderboard

These are the games in which every card is face up. [Klondike, Spider and their kin](unseen.md) have
their own page. Anyone can [add a row](joining.md).

Each agent plays each `test` deal once. The moves are stored, and CI replays every win.

- **Search.** *Greedy* is one network call a move, and *sampled* draws each move. A
  [beam](../guides/search.md#beam-search) can take moves back.
- **Prune** says whether moves that repeat a position were
  [masked](../guides/environments.md#pruning). *Auto* masks them
  [until no other move is left](../guides/evaluation.md#repeated-positions). The shipped agents
  avoid repeats by themselves, so they win as often in an env with no options.
- **Deals** are all 10,000 of `test`, or that many from the first on.
- **Training** is what the agent cost. Ours are in CPU minutes: the time by the clock, for each
  core that a stage used. They include the training of any agent that they started from.

{sections}"""

UNSEEN_PAGE = """# Games with unseen cards

The agents [see no unseen card](../guides/unseen.md), and take no move back. Each plays each `test`
deal once. The moves are stored, and CI replays every win. The columns are those of the
[leaderboard](leaderboard.md), and anyone can [add a row](joining.md). *CPU* is the time of one
game. Ours were measured on an AMD EPYC.

## The best published play

These figures are for Klondike with a draw of three, on other deals than ours. Both players may move
a card off a foundation, which ours may not. With every card seen, that is worth about 0.4 points.

| Player | Win rate | Search | CPU |
|---|---:|---:|---:|
| lonelybot, by its README | 47.58% ± 0.80 | A tree | About 3 s |
| Bjarnason, Fern and Tadepalli, ICAPS 2009 | 36.97% ± 1.92 | A tree over guesses | |

Our search with 24 guesses wins more than lonelybot, and the two intervals are apart. Our greedy
play is level with it: the gap is far smaller than either interval.

In Spider with four suits, we know of no published figure for a program that plays fairly. The
mark is an expert's: Steve Brown reports 48.7% of 306 games, with no move taken back, in "Spider
Solitaire Winning Strategies". [Our search](#spider) with 64 guesses is level with him: its whole
interval lies within his, of 43.1% to 54.3%.

{sections}"""


def read_entries(folder: Path, replay: bool) -> list[Entry]:
    """The agents in the folder, best first. A result that belongs to no entry is refused."""

    def found(pattern: str) -> set[Path]:
        methods = folder / methods_page.FOLDER
        return {path for path in folder.glob(pattern) if methods not in path.parents}

    paths = sorted(found("*/[!.]*.toml"))
    results = {path for suffix in RESULT_SUFFIXES for path in found(f"**/[!.]*{suffix}")}
    if strays := results - set(map(result_path, paths)):
        raise BadValueError(f"{min(strays)} belongs to no entry: is its TOML file missing?")
    entries = [read_entry(path, replay) for path in paths]
    for path, entry in zip(paths, entries, strict=True):
        if path.parent.name != entry.game.name:
            raise BadValueError(f"{path} is of another game: move it to {entry.game.name}/")
    return sorted(entries, key=lambda entry: -entry.result.win_rate)


def ranking(entries: Sequence[Entry]) -> str:
    columns = ["Agent", "Win rate", "95% interval", "Search", "Prune", "Deals", "Training", "CPU"]
    rows = [
        [
            facts.name,
            f"{result.win_rate:.2%}",
            "{:.2%} to {:.2%}".format(*result.ci95),
            facts.search,
            pruning_of(result).value,
            f"{len(result.games):,}",
            facts.training,
            duration(facts.cpu_seconds),
        ]
        for facts, _, result in entries
    ]
    shown = len(columns) - (entries[0].game.face_down is None)
    return Table(columns[:shown], [row[:shown] for row in rows]).markdown(
        of_words=("Search", "Training")
    )


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    return f"{seconds:g} s" if seconds >= 0.1 else f"{1000 * seconds:g} ms"


def can_be_won(game: Game, entries: Sequence[Entry]) -> str:
    """The ceiling for each number of deals that a row played, as far as the solver has got."""
    verdicts = [one.verdict for deal, one in known_deals(game).items() if deal in DEAL_SETS["test"]]
    if not verdicts:
        return ""
    counts = sorted({min(len(entry.result.games), len(verdicts)) for entry in entries})
    shares = "; ".join(
        f"{describe_ceiling(ceiling(verdicts[:count]))} of the first {count:,}" for count in counts
    )
    fact = f"deals [that can be won](deals.md#how-many-can-be-won) are {shares}."
    if game.has_unseen:
        return f"With every card seen, the {fact} No fair player can reach that ceiling.\n"
    return f"The {fact}\n"


def by_tier(entries: Sequence[Entry]) -> str:
    """Only where every `test` deal has a tier."""
    if DEAL_SETS["test"][-1] not in known_deals(entries[0].game):
        return ""
    classes = ("winnable", *TIERS)
    rows = [
        [
            ", ".join(
                [facts.name, facts.search, *["no pruning"] * (pruning_of(result) is Pruning.NEVER)]
            ),
            *(
                f"{tally['wins'] / tally['deals']:.1%}" if tally else "-"
                for tally in map(result.by_class.get, classes)
            ),
        ]
        for facts, _, result in entries
    ]
    table = Table(["Agent", *(f"Of {name}" for name in classes)], rows).markdown()
    return (
        f"The same wins, as shares of the winnable deals and of [each tier](deals.md):\n\n{table}"
    )


def gains(entries: Sequence[Entry]) -> str:
    """Where luck decides much, what each search adds to its agent's greedy play."""
    greedy = {
        (facts.name, result.prune): {one["deal"]: one["won"] for one in result.games}
        for facts, game, result in entries
        if game.has_unseen and facts.search == GREEDY
    }
    lines = []
    for facts, _, result in entries:
        plain = greedy.get((facts.name, result.prune), {})
        if facts.search != GREEDY and all(one["deal"] in plain for one in result.games):
            changes = [one["won"] - plain[one["deal"]] for one in result.games]
            low, high = paired_interval(changes.count(1), changes.count(-1), len(changes))
            lines.append(
                f"- With {escaped(facts.search)}, {escaped(facts.name)} wins "
                f"{100 * sum(changes) / len(changes):.1f} points more than it does greedily on the "
                f"same deals (95% interval {100 * low:.1f} to {100 * high:.1f}).\n"
            )
    return "".join(lines)


def section(game: Game, entries: Sequence[Entry]) -> str:
    tests = [entry for entry in entries if entry.facts.deals != CHALLENGE]
    challenges = [entry for entry in entries if entry.facts.deals == CHALLENGE]
    parts = [f"## {game.title}\n"]
    if game.thoughtful:
        parts.append("These agents **see every card**, so this is not fair play.\n")
    if tests:
        parts += [ranking(tests), gains(tests), can_be_won(game, tests), by_tier(tests)]
    if challenges:
        lead = "On the 1,000 [`challenge` deals](deals.md#the-challenge), which can all be won:\n"
        parts += [lead, ranking(challenges)]
    return "\n".join(filter(None, parts))


def link(facts: SharedFacts) -> str:
    address = quote(facts.link, safe=":/?#=%+,;@~&").replace("&", "&amp;")
    return f"[More]({address})" if facts.has_address else f"See `{facts.link}`"


def method(facts: Facts) -> str:
    return f"- **{escaped(facts.name)}**: {escaped(facts.method)} {link(facts)}.\n"


def page(template: str, entries: Sequence[Entry]) -> str:
    sections = [
        section(game, of_game)
        for game in listed_games()
        if (of_game := [entry for entry in entries if entry.game == game])
    ]
    methods = "".join(sorted({method(entry.facts) for entry in entries}))
    return template.format(sections="\n".join([*sections, f"## Methods\n\n{methods}"]))


def pages(folder: Path, replay: bool) -> dict[str, str]:
    entries = read_entries(folder, replay)
    return {
        "leaderboard.md": page(OPEN_PAGE, [one for one in entries if not one.game.face_down]),
        "unseen.md": page(UNSEEN_PAGE, [one for one in entries if one.game.face_down]),
        "methods.md": methods_page.page(folder, replay, link),
    }


def main(root: Path, check: bool) -> None:
    for name, text in pages(root / "leaderboard", replay=check).items():
        path = root / "docs" / "benchmark" / name
        if not check:
            write_atomically(path, text)
        elif path.read_text("utf-8") != text:
            raise BadValueError(f"{path} is out of date: run benchmarks/leaderboard.py")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    try:
        main(ROOT, parser.parse_args().check)
    except UserError as error:
        parser.exit(2, f"Error: {error}\n")
