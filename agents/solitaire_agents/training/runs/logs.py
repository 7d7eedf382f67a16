"""A run's logs for TensorBoard, whose loss never ends the run."""

import contextlib
import functools
import threading
import warnings
from collections.abc import Iterator
from pathlib import Path

from stable_baselines3.common.logger import Logger, TensorBoardOutputFormat


def open_logger(folder: Path) -> Logger:
    logger = Logger(str(folder), [])
    _quieten_tensorboard()
    with side_file():
        logger.output_formats.append(TensorBoardOutputFormat(str(folder)))
    return logger


def write_logs(logger: Logger, steps: int) -> None:
    """Write what the logger holds. After one failure, TensorBoard gets no more."""
    with side_file():
        logger.dump(steps)
        return
    outputs = logger.output_formats
    outputs[:] = [one for one in outputs if not isinstance(one, TensorBoardOutputFormat)]


@contextlib.contextmanager
def side_file() -> Iterator[None]:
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
