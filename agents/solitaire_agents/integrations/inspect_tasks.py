"""Tasks for Inspect AI, as in `inspect eval solitaire_agents/puzzles --model ...`."""

import sys
from collections.abc import Callable
from typing import Any

import yaml
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageUser, ModelOutput
from inspect_ai.scorer import Score, Scorer, Target, mean, scorer, stderr
from inspect_ai.solver import Generate, Solver, TaskState, generate, solver
from inspect_ai.util import registry_info

from solitaire_agents.evaluation.replay import check_wins
from solitaire_agents.puzzles.lines import chosen_move, load_puzzles
from solitaire_env import SolitaireEnv
from solitaire_env.boards import Board
from solitaire_env.deals import read_deals
from solitaire_env.errors import BadValueError, integer
from solitaire_env.games import find_game
from solitaire_env.words.dialogue import describe, legal_moves, read_reply
from solitaire_env.words.instructions import instructions

_CUT_OFF = ("max_tokens", "model_length", "content_filter")


def _task(make: Callable[..., Task]) -> Any:
    """Inspect names a task after its package, but cannot tell ours in an editable install."""
    named = task(make)
    if "/" in registry_info(named).name:
        return named
    return task(name=f"solitaire_agents/{make.__name__}")(make)


def _as_typed(option: str, value: Any) -> str:
    """An option as text. Inspect reads `-T` values as YAML, in which 00617 is octal for 399."""
    if isinstance(value, list):
        return ",".join(map(str, value))
    for word in sys.argv:
        name, _, typed = word.removeprefix("-T").partition("=")
        if name == option and isinstance(value, int) and yaml.safe_load(typed) == value:
            return typed
    return str(value)


def _reply(output: ModelOutput) -> str:
    """A reply that was cut off chose nothing, whatever moves it had named by then."""
    return "" if not output.choices or output.stop_reason in _CUT_OFF else output.completion


@_task
def puzzles(game: str = "simple-simon", puzzles: str = "test") -> Task:
    """One move in each puzzle.

    Args:
        game: A shipped game's name, or the path of a rules file.
        puzzles: `"test"`, or a file from `solitaire-env puzzles`.
    """
    samples = [
        Sample(
            input=puzzle["prompt"],
            target=puzzle["winning"],
            metadata={key: puzzle.get(key) for key in ("game", "rules", "deal", "board")},
        )
        for puzzle in load_puzzles(game, puzzles)
    ]
    return Task(dataset=samples, solver=generate(), scorer=move_keeps_the_win())


@scorer(metrics={"winning": [mean(), stderr()], "legal": [mean(), stderr()]})
def move_keeps_the_win() -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        move = chosen_move(state.metadata, _reply(state.output))
        return Score(
            value={"winning": int(move in target.target), "legal": int(move is not None)},
            answer=move,
        )

    return score


@_task
def games(game: str = "needle-mini", deals: Any = "1-100", retries: int = 1) -> Task:
    """A whole game of each deal, in which no position may come twice.

    Args:
        game: A shipped game's name, or the path of a rules file.
        deals: As `solitaire-env eval --deals` takes them.
        retries: How often a refused reply is asked for again, before it loses the game.
    """
    if integer("retries", retries) < 0:
        raise BadValueError(f"retries must be 0 or more, not {retries}")
    found = find_game(game)
    samples = [
        Sample(input=f"Deal {deal} of {found.title}", id=str(deal))
        for deal in read_deals(found, _as_typed("deals", deals))
    ]
    return Task(dataset=samples, solver=play(found.rules, retries), scorer=game_is_won(found.rules))


@solver
def play(rules: dict[str, Any], retries: int) -> Solver:
    """Each prompt stands alone, as under `evaluate`."""
    game = find_game(rules)

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        env = SolitaireEnv(game, prune=True)
        moves: list[str] = []
        state.metadata["moves"] = moves  # at a limit, Inspect scores the state as it is
        refused = 0
        reason = ""
        cards, info = env.reset(options={"deal": int(state.sample_id)})
        while info["action_mask"].any() and refused <= retries and len(moves) < game.move_limit:
            view = Board.of(game, cards)
            mask = info["action_mask"]
            shown = describe(view, legal_moves(view, mask), reason)
            state.messages = [ChatMessageUser(content=f"{instructions(game, True)}\n\n{shown}")]
            state = await generate(state)
            action, reason = read_reply(view, mask, _reply(state.output))
            refused = refused + 1 if reason else 0
            if action is not None and not reason:
                moves.append(view.move_name(action))
                cards, *_, info = env.step(action)
        state.metadata |= {"moves": moves, "won": info["is_success"]}
        return state

    return solve


@scorer(metrics=[mean(), stderr()])
def game_is_won(rules: dict[str, Any]) -> Scorer:
    game = find_game(rules)

    async def score(state: TaskState, target: Target) -> Score:
        moves = state.metadata.get("moves", [])
        won = state.metadata.get("won", False)
        if won:
            check_wins(game, [(int(state.sample_id), moves)])
        return Score(value=int(won), answer=" ".join(moves))

    return score
