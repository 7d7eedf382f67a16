"""What the leader keeps in a run's folder: the checkpoint, the weights and the curve."""

from typing import Any, NamedTuple

from solitaire_agents import migrations
from solitaire_agents.networks.header import Header, Trained
from solitaire_agents.networks.loading import read_any_weights
from solitaire_agents.networks.weights import write_arrays
from solitaire_agents.training.learner import Learner
from solitaire_agents.training.runs import checkpoints
from solitaire_agents.training.runs.best import Champion, Wins, challenged
from solitaire_agents.training.runs.curves import plot_curve
from solitaire_agents.training.runs.logs import side_file
from solitaire_agents.training.runs.run import Point, Run, write_curve
from solitaire_env.deals.sets import joined_runs

_SECONDS_BETWEEN_PLOTS = 60


class Cost(NamedTuple):
    """What a run has taken so far: time by the leader's clock, and CPU time in all workers."""

    seconds: float = 0.0
    cpu_seconds: float = 0.0


class Records:
    """Making one gives the model the weights of `init`, unless there is a checkpoint."""

    def __init__(self, run: Run, learner: Learner) -> None:
        self.run = run
        self.curve: list[Point] = []
        self.restored_cost = Cost()
        self._learner = learner
        self._champion: Champion | None = None
        self._inherited: dict[str, Any] = {}  # the header's fields that come from earlier weights
        self._points_plotted = 0
        self._plotted_at = 0.0
        init = learner.recipe.init
        if init is not None and not run.checkpoint.exists():
            start = checkpoints.start_from(init, learner.model, learner.game, learner.header())
            self._inherit(start, *start.total_training())

    def restore(self) -> None:
        """Go on from the checkpoint, if there is one, and make the other files agree with it."""
        if not self.run.checkpoint.exists():
            return
        learner = self._learner
        saved, champion = checkpoints.restore(self.run.checkpoint, learner.model, learner.header())
        self.curve = saved.curve
        self._champion = champion or self._champion_of_an_older_release()
        earlier_cpu_seconds, own_cpu_seconds = saved.cpu_time()
        self._inherit(saved, saved.earlier_steps, saved.earlier_seconds, earlier_cpu_seconds)
        self.restored_cost = Cost(saved.seconds, own_cpu_seconds)
        self._publish(self._weights(self.restored_cost))

    def add_validation(self, point: Point, wins: Wins, cost: Cost) -> None:
        self.curve.append(point)
        self._champion = challenged(self._champion, self._weights(cost), wins)

    def save(self, cost: Cost) -> None:
        """The checkpoint comes first, since the other files can be made again from it."""
        latest = self._weights(cost)
        model = self._learner.model
        checkpoints.save(self.run.checkpoint, model, latest.header, self.curve, self._champion)
        self._publish(latest)

    def plot(self) -> None:
        if len(self.curve) > self._points_plotted:
            self._points_plotted = len(self.curve)
            game = self._learner.game
            title = game.title if game else "A mix of games"
            with side_file():
                plot_curve(self.run.folder / "curve.png", title, self.curve)

    def _inherit(self, header: Header, steps: int, seconds: float, cpu_seconds: float) -> None:
        deals = [*(header.trained_on or ()), *(self._learner.header().trained_on or ())]
        self._inherited = {
            "earlier_steps": steps,
            "earlier_seconds": seconds,
            "earlier_cpu_seconds": cpu_seconds,
            "trained_on": joined_runs(deals) or None,
        }

    def _champion_of_an_older_release(self) -> Champion | None:
        """The weights that such a run called its best must not be lost to a later collapse."""
        if not self.curve or not self.run.best.exists():
            return None
        best = read_any_weights(self.run.best)
        games = len(self._learner.validated)
        champion = None
        for point in self.curve:
            if point.steps == best.header.steps or (champion and point is self.curve[-1]):
                deals = point.validation_deals or self._learner.recipe.validation.deals
                wins = migrations.wins_spread_evenly(point.validation_win_rate, games, deals)
                weights = self._weights(Cost()) if champion else best
                champion = challenged(champion, weights, wins)
        return champion

    def _weights(self, cost: Cost) -> Trained:
        times = {name: round(seconds, 3) for name, seconds in cost._asdict().items()}
        return self._learner.weights(**times, **self._inherited)

    def _publish(self, latest: Trained) -> None:
        champion = self._champion
        best = champion.weights if champion and champion.is_clearly_better else latest
        write_arrays(self.run.latest, *latest)
        write_arrays(self.run.best, *best)
        if self.curve and self.curve[-1].steps == latest.header.steps:
            with side_file():
                write_curve(self.run.folder / "curve.csv", self.curve)
        if latest.header.seconds > self._plotted_at + _SECONDS_BETWEEN_PLOTS:  # all wait for it
            self._plotted_at = latest.header.seconds
            self.plot()
