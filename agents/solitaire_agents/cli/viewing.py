"""The commands that show games."""

from pathlib import Path
from typing import Annotated

from typer import Option

from solitaire_agents.cli import flags, reports
from solitaire_agents.cli.keyboard import Keyboard
from solitaire_agents.files import GIF, check_outputs
from solitaire_env import Simulator
from solitaire_env.errors import BadValueError
from solitaire_env.games import GAMES, Game, find_game
from solitaire_env.words.instructions import instructions


def games() -> None:
    """List the shipped games."""
    print(reports.games(GAMES.values()), end="")


def rules(game: flags.Game) -> None:
    """Print a game's rules, as a language model is given them."""
    print(instructions(find_game(game)))


def watch(
    game: flags.Game,
    agent: flags.Agent = None,
    result: Annotated[
        Path | None, Option(metavar="FILE", help="Replay a game of this result file.")
    ] = None,
    deal: Annotated[int | None, Option(min=1, metavar="N", help="The deal's number.")] = None,
    board: flags.Board = None,
    beam: flags.Beam = None,
    guesses: flags.Guesses = None,
    simulations: flags.Simulations = None,
    gif: Annotated[Path | None, Option(metavar="FILE", help="Write a GIF instead.")] = None,
    delay: Annotated[float, Option(min=0, max=60, help="Seconds between moves.")] = 0.4,
    sample: flags.Sample = False,
    seed: flags.Seed = 0,
    observation: flags.Observation = None,
    prune: flags.Prune = None,
    network: flags.Network = None,
) -> None:
    """Show an agent playing a deal, or a game from a result file."""
    from solitaire_agents.cli import watching

    found = find_game(game)
    check_outputs({GIF: gif}, [game, agent, result, board, *flags.module_files(agent, network)])
    if (start := _start(found, deal, board, Keyboard())) is None:
        raise BadValueError("give --deal or --board")
    if agent is not None and result is None:
        options = {"observation": observation, "beam": beam, "sample": sample, "seed": seed}
        options |= {"guesses": guesses, "simulations": simulations}
        shown = watching.played(found, start, agent, network, prune, options)
    elif result is not None and agent is None and not any((beam, guesses, simulations, sample)):
        shown = watching.recorded(found, start, result)
    else:
        raise BadValueError(
            "give either --agent or --result; a search and --sample go with --agent"
        )
    if gif:
        watching.write_gif(gif, shown.turns, delay)
    else:
        watching.show(shown.turns, delay)
    name = f"Deal {deal}" if deal else "The board"
    print(f"{name}: {shown.ending} after {len(shown.turns) - 1} moves.")


def play(
    game: flags.Game,
    deal: Annotated[int | None, Option(min=1, metavar="N", help="[default: a random one]")] = None,
    board: flags.Board = None,
) -> None:
    """Play in the terminal."""
    from solitaire_agents.cli.terminal_game import TerminalGame

    found = find_game(game)
    keyboard = Keyboard()
    TerminalGame(found, _start(found, deal, board, keyboard), keyboard).run()


def _start(
    game: Game, deal: int | None, board: Path | None, keyboard: Keyboard
) -> int | str | None:
    if board is None:
        return deal
    if deal is not None:
        raise BadValueError("give --deal or --board, not both")
    simulator = Simulator(game)
    return simulator.boards(simulator.read([str(keyboard.board(game, board))]))[0]
