"""The page of the benchmark of methods, from its entries. `leaderboard.py` writes it."""

import html
from collections.abc import Callable, Sequence
from pathlib import Path

from solitaire_agents.evaluation.entries import SharedFacts
from solitaire_agents.evaluation.intervals import interval_over_runs
from solitaire_agents.evaluation.method_entries import MethodEntry, folder_of, read_method_entry
from solitaire_agents.evaluation.method_runs import TRACKS, figures_of
from solitaire_agents.evaluation.results import NOT_STATED, search_of
from solitaire_agents.evaluation.tables import Table, escaped
from solitaire_agents.policies.policy import GREEDY, NO_SEARCH
from solitaire_env.errors import BadValueError
from solitaire_env.games import GAMES
from solitaire_env.text import printable

FOLDER = "methods"
YARDSTICKS = ("heuristic", "random-play")  # entries that learn nothing, and stand in both tables

PAGE = """# The benchmark of methods

Does your method learn more than PPO does from as many steps? Each method here learns Simple Simon,
Needle, Seahaven Towers and Klondike from nothing, with three seeds and a million steps for each
run. Its *score* is its mean win rate on the first 2,000 `test` deals. The
[leaderboard](leaderboard.md) ranks finished agents instead, whatever they cost.

The intervals are over seeds and deals. *Steps* and *CPU s* are those of one run's learning. Random
play and the heuristic learn nothing, and stand in both tables for scale. CI replays every win.
Our own entries ran two at a time, on two cores.

## The open track

A method may use every observation, reward and option, and the simulator.

{open}
## The plain track

A method gets only the cards or the grid, the score or the win, and pruning. The heuristic is no
such method, since it reads the features.

{plain}
## Adding a row

Write `learn(task, seed)`, as [the guide](../guides/methods.md) shows, or copy a file of
`baselines/`. Put [a few facts](../guides/methods.md#entering) in `leaderboard/methods/mine.toml`.
Then run these in a clone, and send the changed files as a pull request:

```console
solitaire-env benchmark mine:learn --out leaderboard/methods/mine --final
solitaire-env check-entry leaderboard/methods/mine.toml
python benchmarks/leaderboard.py
```

## The methods

{methods}"""


def read_entries(folder: Path, replay: bool) -> dict[str, MethodEntry]:
    """All that the folder holds, best first, by the names of their files."""
    paths = sorted(folder.glob("[!.]*.toml"))
    folders = {path for path in folder.glob("[!.]*") if path.is_dir()}
    if strays := folders - set(map(folder_of, paths)):
        raise BadValueError(f"{min(strays)} belongs to no entry: is its TOML file missing?")
    entries = {path.stem: read_method_entry(path, replay) for path in paths}
    return dict(sorted(entries.items(), key=lambda named: -named[1].report.score))


def caption(entry: MethodEntry) -> str:
    """Its name, and any look-ahead with which it plays."""
    searches = {search_of(run) for run in entry.report.runs} - {GREEDY, NO_SEARCH, NOT_STATED}
    return ", ".join([entry.facts.name, *sorted(searches)])


def ranking(entries: Sequence[MethodEntry]) -> str:
    rows = [
        [
            caption(entry),
            *figures_of(entry.report.wins()),
            f"{entry.report.steps:,.0f}",
            f"{entry.report.cpu_seconds:,.0f}",
        ]
        for entry in entries
    ]
    return Table(["Method", "Score", "95% interval", "Steps", "CPU s"], rows).markdown()


def bar(entry: MethodEntry, game: str) -> str:
    wins = entry.report.wins(game)
    low, high = interval_over_runs(wins)
    shares = f"--rate: {wins.mean():.1%}; --low: {low:.1%}; --high: {high:.1%}"
    kind = "bar" if entry.report.steps else "bar unlearned"
    return (
        f"<span>{html.escape(printable(caption(entry)))}</span>"
        f'<span class="{kind}" style="{shares}" title="{low:.1%} to {high:.1%}"></span>'
        f"<span>{wins.mean():.1%}</span>\n"
    )


def chart(entries: Sequence[MethodEntry]) -> str:
    """It is HTML, so it fits any width and follows the page's colours."""
    panels = [
        f"<figure><figcaption>{GAMES[game].title}</figcaption>\n"
        f"{''.join(bar(entry, game) for entry in entries)}</figure>\n"
        for game in entries[0].report.plan.games
    ]
    return f'<div class="chart">\n{"".join(panels)}</div>\n'


def section(entries: Sequence[MethodEntry]) -> str:
    if not entries:
        return "It has no entry yet.\n"
    lead = "The win rates in each game, with lines for their intervals:"
    return f"{ranking(entries)}\n{lead}\n\n{chart(entries)}"


def description(entry: MethodEntry, link: Callable[[SharedFacts], str]) -> str:
    facts, report = entry
    processors = ", ".join(sorted({run.training.processor for run in report.runs}))
    notes = [f"Tuning: {facts.tuning}", f"Processor: {processors}"]
    notes += [f"Caveat: {caveat}" for caveat in report.caveats]
    sentences = " ".join(f"{escaped(note.removesuffix('.'))}." for note in notes)
    return f"- **{escaped(facts.name)}**: {escaped(facts.method)} {sentences} {link(facts)}.\n"


def page(folder: Path, replay: bool, link: Callable[[SharedFacts], str]) -> str:
    entries = read_entries(folder / FOLDER, replay)
    sections = {
        track: section(
            [
                one
                for name, one in entries.items()
                if one.report.plan.track == track or name in YARDSTICKS
            ]
        )
        for track in TRACKS
    }
    methods = "".join(description(entry, link) for entry in entries.values())
    return PAGE.format(**sections, methods=methods)
