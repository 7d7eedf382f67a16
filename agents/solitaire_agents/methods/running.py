"""Running a method's runs one after another, each of which ends in an ordinary result."""

import os
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from solitaire_agents.evaluation.evaluator import evaluate
from solitaire_agents.evaluation.method_runs import (
    PLAIN_OPTIONS,
    PLAN_NAME,
    Plan,
    Report,
    read_report,
)
from solitaire_agents.evaluation.provenance import EnvOptions, Training
from solitaire_agents.evaluation.results import RESULT, Evaluation
from solitaire_agents.files import check_outputs, locked, write_document
from solitaire_agents.hardware import processor_name
from solitaire_agents.methods.meter import Meter
from solitaire_agents.methods.planning import check_folder, checksum_of_code, new_plan
from solitaire_agents.methods.progress import showing_steps
from solitaire_agents.methods.referee import Referee
from solitaire_agents.methods.task import Task
from solitaire_agents.policies.describing import as_policy
from solitaire_agents.policies.policy import Policy
from solitaire_agents.progress import Unfailing
from solitaire_env.errors import BadTypeError, BadValueError
from solitaire_env.files import remove_drafts
from solitaire_env.games import GameLike, find_game

Learn = Callable[[Task, int], Any]


def benchmark(
    learn: Learn,
    out: str | os.PathLike[str],
    *,
    track: str = "open",
    name: str | None = None,
    final: bool = False,
    games: GameLike | Iterable[GameLike] | None = None,
    seeds: int | Iterable[int] | None = None,
    steps: int | None = None,
    deals: int | None = None,
    progress: bool = True,
) -> Report:
    """Measure a way of learning, as `solitaire-env benchmark` does.

    It learns four games from nothing, with three seeds and a million steps for each run. After a
    stop, the same call repeats only the unfinished run. `games`, `seeds`, `steps` and `deals` make
    a quick trial, which cannot be entered.

    Args:
        learn: `learn(task, seed)` learns from the task's envs, and returns anything that
            `evaluate` takes.
        out: The folder for the results.
        track: `"open"` allows everything. `"plain"` allows only the cards or the grid, the score
            or the win, and pruning.
        name: What tables call the method. By default it is the folder's name.
        final: Play `test` deals, and not `validation`. Only that can be entered.
        games: Shipped games, in place of the four.
        seeds: A list of seeds, or how many.
        steps: The budget of each run.
        deals: How many deals each policy plays, from the first of the set.
        progress: Say which run it is on, and show a bar.

    Returns:
        The method's `score` and `ci95`, and its results.
    """
    if not callable(learn):
        raise BadTypeError(f"learn must be a function learn(task, seed), not {learn!r:.60}")
    folder = Path(out)
    name = folder.resolve().name if name is None else name
    plan = new_plan(learn, name, track, final, games, seeds, steps, deals)
    code = checksum_of_code(learn)
    check_folder(folder, plan, code)
    with locked(folder / ".lock", f"another process is running a benchmark in {folder}"):
        check_folder(folder, plan, code)  # another process may have got here first
        write_document(folder / PLAN_NAME, plan.model_dump())
        runs = zip(plan.runs, plan.result_paths(folder), strict=True)
        for number, ((game, seed), path) in enumerate(runs, 1):
            remove_drafts(path)
            if not path.exists():
                check_outputs({RESULT: path}, [])
                _say(progress, f"Run {number} of {len(plan.runs)}: {game}, seed {seed}")
                result = _run(learn, plan, game, seed, code, progress)
                result.save(path)
                _say(progress, f"It won {result.win_rate:.1%}.")
        return read_report(folder)


def _say(shown: bool, line: str) -> None:
    if shown:
        print(line, file=Unfailing(sys.stderr), flush=True)


def _run(
    learn: Learn, plan: Plan, game: str, seed: int, code: int | None, progress: bool
) -> Evaluation:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        meter = Meter.start(Path(scratch), plan.steps)
        referee = Referee(find_game(game), plan.track, meter)
        task = Task(referee, plan.steps)
        began = _cpu_seconds()
        try:
            with showing_steps(task, progress):
                learned = learn(task, seed)
        except Exception:
            meter.check()  # a library may have wrapped that refusal in an error of its own
            raise
        meter.check()  # or the method may have caught it
        training = Training(
            steps=meter.spent,
            cpu_seconds=round(_cpu_seconds() - began, 2),
            processor=processor_name(),
            options=meter.options(),
            code=code,
        )
        meter.lift_limit()
        policy = _checked_policy(referee, learned, training.options)
        result = evaluate(policy, game, deals=plan.deal_numbers, seed=seed, name=plan.name)
    return result.model_copy(update={"training": training})


def _cpu_seconds() -> float:
    """Of this process, and of those that it started and that have ended."""
    times = os.times()
    return times.user + times.system + times.children_user + times.children_system


def _checked_policy(referee: Referee, learned: Any, options: list[EnvOptions]) -> Policy:
    if learned is None:
        raise BadTypeError("learn returned None: it must return the policy that it has learned")

    def of_the_envs(name: str) -> Any:
        values = {dict(one)[name] for one in options}
        if len(values) > 1:
            raise BadValueError(
                f"the task's envs had several values of {name!r}, so give the policy that attribute"
            )
        return values.pop() if values else None

    policy = as_policy(referee.game, learned, default_of=of_the_envs)
    observation = policy.users_observation
    if observation not in PLAIN_OPTIONS["observation"]:
        referee.check_open(f"a policy that reads {observation!r}")
    return policy
