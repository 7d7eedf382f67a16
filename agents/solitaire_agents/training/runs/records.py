"""What a run keeps of its training: the clock, the curve, the weights and the logs."""

import contextlib
import functools
import threading
import warnings
from collections.abc import Callable, Iterator

from stable_baselines3.common.logger import Logger, TensorBoardOutputFormat

from solitaire_agents.networks.header import Trained
from solitaire_agents.networks.weights import write_arrays
from solitaire_agents.training.ppo.model import Ppo
from solitaire_agents.training.runs import checkpoints
from solitaire_agents.training.runs.curves import plot_curve
from solitaire_agents.training.runs.run import Checkpoint, Point, Run, best_point, write_curve
from solitaire_env.games import Game

_SECONDS_BETWEEN_PLOTS = 60


class Records:
    """Making one gives the model the weights of `init`, unless there is a checkpoint.

    `snapshot` gives the model's weights, with these fields in their header.
    """

    def __init__(
        self,
        run: Run,
        game: Game | None,
        model: Ppo,
        snapshot: Callable[..., Trained],
        init: str | None,
    ) -> None:
        self.seconds, self.curve = 0.0, list[Point]()
        self._run, self._game, self._model, self._snapshot = run, game, model, snapshot
        self._earlier, self._plotted = (0, 0.0), (0, 0.0)  # steps and seconds; points and seconds
        if init is not None and not run.checkpoint.exists():
            start = checkpoints.start_from(init, model, game, self._trained().header)
            self._earlier = start.total_training()

    def restore(self) -> None:
        """Go on from the checkpoint, if there is one, and make the other files agree with it."""
        if self._run.checkpoint.exists():
            saved = checkpoints.restore(self._run.checkpoint, self._model, self._trained().header)
            self.seconds, self.curve = saved.seconds, saved.curve
            self._earlier = saved.earlier_steps, saved.earlier_seconds
            self._publish()

    def save(self) -> None:
        """The checkpoint comes first, since the other files can be made again from it."""
        checkpoint = Checkpoint(**dict(self._trained().header), curve=self.curve)
        checkpoints.save(self._run.checkpoint, self._model, checkpoint)
        self._publish()

    def _trained(self) -> Trained:
        earlier = dict(zip(("earlier_steps", "earlier_seconds"), self._earlier, strict=True))
        return self._snapshot(seconds=round(self.seconds, 3), **earlier)

    @contextlib.contextmanager
    def logging(self) -> Iterator[None]:
        """Within this, the model's logger writes for TensorBoard."""
        folder = str(self._run.folder / "tensorboard")
        self._model.set_logger(logger := Logger(folder, []))
        _quieten_tensorboard()
        with _side_file():
            logger.output_formats.append(TensorBoardOutputFormat(folder))
        try:
            yield
        finally:
            self.log(self._model.num_timesteps)
            self._plot()
            with _side_file():
                logger.close()

    def log(self, steps: int) -> None:
        """Write what the logger holds. After one failure, TensorBoard gets no more."""
        logger = self._model.logger
        outputs, is_written = logger.output_formats, False
        with _side_file():
            logger.dump(steps)
            is_written = True
        if not is_written:
            outputs[:] = [one for one in outputs if not isinstance(one, TensorBoardOutputFormat)]

    def _publish(self) -> None:
        run, trained = self._run, self._trained()
        write_arrays(run.latest, *trained)
        if self.curve and best_point(self.curve).steps == trained.header.steps:
            write_arrays(run.best, *trained)
        if self.curve and self.curve[-1].steps == trained.header.steps:
            with _side_file():
                write_curve(run.folder / "curve.csv", self.curve)
        if self.seconds > self._plotted[1] + _SECONDS_BETWEEN_PLOTS:  # every worker waits for it
            self._plot()

    def _plot(self) -> None:
        if len(self.curve) > self._plotted[0]:
            self._plotted = len(self.curve), self.seconds
            with _side_file():
                title = self._game.title if self._game else "A mix of games"
                plot_curve(self._run.folder / "curve.png", title, self.curve)


@contextlib.contextmanager
def _side_file() -> Iterator[None]:
    """A file that is open in a spreadsheet, say, must not end the run."""
    try:
        yield
    except OSError as error:
        warnings.warn(f"training goes on without writing {error}", stacklevel=1)


@functools.cache
def _quieten_tensorboard() -> None:
    """Its writing thread hands an error on to the logger, but would print a traceback too."""
    usual = threading.excepthook

    def hook(failure: threading.ExceptHookArgs) -> None:
        is_writer = type(failure.thread).__module__.startswith("tensorboard.")
        if not (is_writer and isinstance(failure.exc_value, OSError)):
            usual(failure)

    threading.excepthook = hook
