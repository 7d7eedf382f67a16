"""The commands that judge agents and deals."""

import atexit
import functools
import gc
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from solitaire_agents.cli import flags, reports
from solitaire_agents.cli.keyboard import Keyboard
from solitaire_agents.files import PAGE, PLOT, check_outputs
from solitaire_agents.plotting import load_matplotlib
from solitaire_env.boards import read_board_file
from solitaire_env.deals import read_deals
from solitaire_env.errors import BadValueError, require
from solitaire_env.files import write_atomically
from solitaire_env.games import find_game
from solitaire_env.runtime.threads import usable_cores


def evaluate(
    context: Context,
    game: flags.Game,
    agent: Annotated[str, Option(help=f"{flags.AGENTS}.")],
    deals: Annotated[str, Option(help=flags.DEALS)] = "validation",
    boards: Annotated[
        list[Path] | None, Option(metavar="FILE ...", help="Play these in place of deals.")
    ] = None,
    beam: flags.Beam = None,
    guesses: flags.Guesses = None,
    simulations: flags.Simulations = None,
    sample: flags.Sample = False,
    seed: flags.Seed = 0,
    observation: flags.Observation = None,
    prune: flags.Prune = None,
    network: flags.Network = None,
    name: Annotated[
        str | None, Option(help="What the result calls it. One name is one method.")
    ] = None,
    search: Annotated[
        str | None, Option(metavar="NAME", help="What look-ahead your own policy does.")
    ] = None,
    retries: Annotated[int, Option(min=0, help="Under text, ask again after a refused reply.")] = 0,
    json: flags.Json = None,
    same_policy: Annotated[
        bool,
        Option(
            "--same-policy",
            help="Go on from a journal, for a policy that draws at random.",
        ),
    ] = False,
    ray: flags.Ray = None,
) -> None:
    """Let an agent play each deal once, and report how it did.

    With --json, a stopped run goes on when repeated.
    """
    from solitaire_agents.evaluation import evaluator
    from solitaire_agents.evaluation.journal import journal_path, open_journal
    from solitaire_agents.evaluation.results import RESULT

    if context.args and not boards:
        raise BadValueError(f"unexpected extra argument {context.args[0]!r}")
    found = find_game(game)
    files = [*(boards or []), *map(Path, context.args)]
    check_outputs({RESULT: json}, [game, agent, deals, *files, *flags.module_files(agent, network)])
    with open_journal(journal_path(json)) as journal:
        result = evaluator.evaluate(
            agent,
            found,
            deals=deals,
            boards={str(file): str(read_board_file(found, file)) for file in files} or None,
            observation=observation,
            prune=prune,
            beam=beam,
            sample=sample,
            seed=seed,
            name=name,
            network=network,
            progress=True,
            ray=ray,
            guesses=guesses,
            simulations=simulations,
            search=search,
            retries=retries,
            journal=journal,
            same_policy=same_policy,
        )
        with reports.printed_after(reports.evaluation(result)):
            if json:
                result.save(json)


def compare(
    results: Annotated[
        list[Path],
        Argument(metavar="RESULT.json...", help="From eval --json; or folders from benchmark."),
    ],
    markdown: Annotated[Path | None, Option(metavar="FILE", help="Write the tables here.")] = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw the win rates here.")] = None,
    against: Annotated[
        list[str] | None,
        Option(metavar="AGENT", help="Add this agent's row, on the same deals. Repeatable."),
    ] = None,
) -> None:
    """Replay the wins in result files, and compare them deal by deal."""
    from solitaire_agents.evaluation import comparison

    if plot:
        require("plot", "matplotlib")
        load_matplotlib()
    check_outputs({comparison.MARKDOWN: markdown, PLOT: plot}, results)
    compared = comparison.compare(*_split_agents(results, against or []))
    with reports.printed_after(str(compared)):
        if markdown:
            write_atomically(markdown, compared.markdown())
        if plot:
            from solitaire_agents.evaluation.plots import plot_win_rates

            plot_win_rates(plot, comparison.panels_of(compared))


def check_entry(
    entries: Annotated[
        list[Path],
        Argument(metavar="ENTRY.toml...", help="Facts, with their result or folder beside them."),
    ],
) -> None:
    """Check entries of the leaderboard: their facts, their deals and every win."""
    from solitaire_agents.evaluation.entries import read_entry
    from solitaire_agents.evaluation.method_entries import is_method_entry, read_method_entry

    for path in entries:
        if is_method_entry(path):
            print(reports.method_entry(path, read_method_entry(path)), flush=True)
        else:
            print(reports.entry(path, read_entry(path)), flush=True)


def _split_agents(results: list[Path], against: list[str]) -> tuple[list[Path], list[str]]:
    """In `--against pretrained heuristic`, the second name arrives among the files."""
    named = [
        str(one) for one in results if against and str(one) in flags.SHIPPED and not one.exists()
    ]
    return [one for one in results if str(one) not in named], against + named


def review(
    result: Annotated[Path, Argument(metavar="RESULT.json", help="From eval --json.")],
    agent: Annotated[
        str | None, Option(help="A trained agent, whose opinions the page shows.")
    ] = None,
    network: flags.Network = None,
    html: Annotated[
        Path | None, Option(metavar="FILE", help="Write a page to step through.")
    ] = None,
    json: Annotated[
        Path | None, Option("--json", metavar="FILE", help="Write every loss here.")
    ] = None,
    positions: Annotated[
        int, Option(help="The solver's budget for each position that it decides.")
    ] = 300_000,
    threads: flags.Threads = None,
) -> None:
    """Find the moves that lost the games of a result file, seeing every card."""
    from solitaire_agents.evaluation.commentary import opinions_along
    from solitaire_agents.evaluation.results import Evaluation, game_of
    from solitaire_agents.evaluation.review import analysis, page
    from solitaire_agents.policies.describing import as_policy
    from solitaire_agents.search.solver import Budget

    check_outputs(
        {PAGE: html, analysis.REVIEW: json}, [result, agent, *flags.module_files(agent, network)]
    )
    read = Evaluation.load(result)
    budget = Budget(positions=positions)
    commentator = None
    if agent:
        policy = as_policy(game_of(read), agent, network)
        if policy.guide is None:
            raise BadValueError(
                f"{agent} has no values to show: give a trained agent, or no --agent"
            )
        commentator = functools.partial(
            opinions_along,
            policy.guide,
            game_of(read),
            prune=read.prune,
        )
    losses = analysis.review(read, budget, threads or usable_cores())
    with reports.printed_after(reports.review(read, losses, positions)):
        if json:
            analysis.write_review(json, read, budget, losses)
        if html:
            page.write_page(html, read, losses, positions, commentator, agent)


def solve(
    game: flags.Game,
    deals: Annotated[str | None, Option(help=flags.DEALS)] = None,
    board: flags.Board = None,
    seconds: Annotated[
        float | None, Option(metavar="PER_DEAL", help="The time budget. [default: 10]")
    ] = None,
    positions: Annotated[
        int | None, Option(metavar="PER_DEAL", help="A budget that is the same on every machine.")
    ] = None,
    megabytes: Annotated[int, Option(metavar="PER_DEAL", help="The memory budget.")] = 1000,
    threads: flags.Threads = None,
    json: flags.Json = None,
    ray: flags.Ray = None,
) -> None:
    """Find a win, seeing every card, or prove that there is none.

    With --json, a stopped run goes on when repeated.
    """
    from solitaire_agents.evaluation import verdicts
    from solitaire_agents.search.solver import Budget

    # A last collection of Numba's objects takes a fifth of a second. Only a command that runs no
    # code of the user's may skip it, since it is also what flushes the files that they left open.
    atexit.register(gc.freeze)
    found = find_game(game)
    budget = Budget(seconds, positions, megabytes)
    check_outputs({verdicts.VERDICTS: json}, [game, deals, board])
    if deals is not None and board is None:
        decisions = verdicts.solve_deals(
            found, read_deals(found, deals), budget, json, threads, ray
        )
    elif board is not None and deals is None and ray is None:
        decisions = verdicts.solve_board(Keyboard().board(found, board), budget, json)
    else:
        raise BadValueError("give either --deals or --board; --ray goes with --deals")
    print(reports.decisions(found, decisions))
