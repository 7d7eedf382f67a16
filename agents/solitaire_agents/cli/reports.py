"""What the commands print."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from solitaire_agents.evaluation.tables import Table
from solitaire_env.deals import NO_DEAL
from solitaire_env.games import Game
from solitaire_env.text import printable

if TYPE_CHECKING:
    from solitaire_agents.evaluation.entries import Entry
    from solitaire_agents.evaluation.method_entries import MethodEntry
    from solitaire_agents.evaluation.results import Evaluation
    from solitaire_agents.evaluation.review.analysis import Loss
    from solitaire_agents.evaluation.verdicts import Decision
    from solitaire_agents.training.runs.run import Run

_MOST_LISTED = 20
SEES_EVERY_CARD = "The solver sees every card, so a fair player may be unable to find its wins."


@contextmanager
def printed_after(report: str) -> Iterator[None]:
    """A file that cannot be written does not cost the report, nor a closed output the files."""
    try:
        yield
    finally:
        print(report, flush=True)


def games(listed: Iterable[Game]) -> Table:
    rows = [
        [
            game.name,
            game.env_id,
            str(game.columns),
            game.build,
            game.move,
            game.empty,
            _reserve_of(game),
            game.foundation,
            str(len(game.deck)),
            str(sum(game.face_down or ())),
        ]
        for game in listed
    ]
    return Table(
        [
            "Game",
            "Id",
            "Columns",
            "Build",
            "Move",
            "Empty",
            "Reserve",
            "Foundation",
            "Cards",
            "Face down",
        ],
        rows,
    )


def evaluation(result: Evaluation) -> str:
    from solitaire_agents.evaluation import results

    agent = f"{result.agent} on {result.game}"
    if results.search_of(result) != results.NOT_STATED:
        agent += f", {results.search_of(result)}"
    pruning = f"prune={result.prune}"
    if result.avoid_repeats:
        pruning = "prune=auto (repeats masked until no other move is left)"
    asking = results.asking_of(result)
    options = [f"observation={result.observation}", pruning, asking, f"seed={result.seed}"]
    interval = "{:.2%} to {:.2%}".format(*result.ci95)
    losses = [f"{count:,} {results.ENDINGS[ending]}" for ending, count in result.losses.items()]
    lines = {
        "Agent": agent,
        "Options": ", ".join(filter(None, options)),
        "Win rate": f"{_share(result.wins, len(result.games))}, 95% interval {interval}",
        **{f"  of {name}": _share(**tally) for name, tally in result.by_class.items()},
        "Mean score": f"{result.mean_score:.2f}",
        "Moves per win": f"{result.moves_per_win:.1f}" if result.moves_per_win else "-",
        "Losses": ", ".join(losses) or "none",
    }
    if caveats := results.caveats_of(result):
        lines["Caveat"] = "; ".join(caveats)
    shown = [f"{caption:<15}{printable(text)}" for caption, text in lines.items()]
    if result.by_class:
        shown += sees_all(results.game_of(result))
    return "\n".join(shown)


def training(run: Run) -> str:
    from solitaire_agents.networks.loading import read_any_weights

    curve = run.curve
    steps = read_any_weights(run.best).header.steps
    best = next(point for point in curve if point.steps == steps)
    which = "The last weights" if best is curve[-1] else f"The best weights, of step {steps:,},"
    won = f"won {best.validation_win_rate:.1%} in validation"
    return f"Trained for {curve[-1].steps:,} steps. {which} {won}."


def entry(path: Path, checked: Entry) -> str:
    facts, game, result = checked
    return printable(
        f"{path} is in order: {facts.name} wins {_share(result.wins, len(result.games))} of "
        f"{game.title}'s deals {facts.deals}, and every win replays."
    )


def method_entry(path: Path, checked: MethodEntry) -> str:
    facts, report = checked
    caveats = "".join(f" Caveat: {caveat}." for caveat in report.caveats)
    return printable(
        f"{path} is in order: {facts.name} scores {report.score:.1%} on the {report.plan.track} "
        f"track, and every win replays.{caveats}"
    )


def _share(wins: int, deals: int) -> str:
    return f"{wins / deals:.2%} ({wins:,} of {deals:,})"


def _name(deal: int) -> str:
    return "The board" if deal == NO_DEAL else f"Deal {deal}"


def sees_all(game: Game) -> list[str]:
    return [SEES_EVERY_CARD] if game.has_unseen else []


def review(result: Evaluation, losses: Sequence[Loss], positions: int) -> str:
    from solitaire_agents.evaluation.results import game_of, names_of, start_of
    from solitaire_agents.evaluation.review.analysis import KINDS

    names = names_of(result)
    kinds = Counter(loss.kind for loss in losses)
    lines = [
        printable(
            f"{result.agent} lost {len(losses):,} of {len(result.games):,} games of {result.game}."
        )
    ]
    lines += [f"{kinds[kind]:>9,}  {caption}" for kind, caption in KINDS.items()]
    lines += [f"The solver looked at up to {positions:,} positions for each one that it decided."]
    lines += sees_all(game_of(result))
    fatal = [
        printable(
            f"{names[start_of(record)]}: move {index + 1}, {record['moves'][index]}, loses; "
            f"{better[0]} wins."
        )
        for record, _, index, better in losses
        if index is not None and better
    ]
    lines += fatal[:_MOST_LISTED]
    if len(fatal) > _MOST_LISTED:
        lines.append(f"... and {len(fatal) - _MOST_LISTED:,} more, which --json lists.")
    return "\n".join(lines)


def _reserve_of(game: Game) -> str:
    if game.draw:
        return f"stock, draw {game.draw}"
    if game.reserve in ("none", "talon"):
        return game.reserve
    return f"{game.reserve} of {game.reserve_limit}"


def decisions(game: Game, decided: list[Decision]) -> str:
    from solitaire_agents.evaluation.verdicts import describe_verdicts

    lines = sees_all(game)
    if len(decided) <= _MOST_LISTED:
        for decision in decided:
            length = f" in {len(decision['moves'])} moves" if decision["moves"] else ""
            lines.append(f"{_name(decision['deal'])} is {decision['verdict']}{length}.")
    if len(decided) > 1:
        lines.append(describe_verdicts(Counter(decision["verdict"] for decision in decided)))
    elif decided[0]["moves"]:
        lines.append(" ".join(decided[0]["moves"]))
    return "\n".join(lines)
