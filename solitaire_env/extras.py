"""Optional dependencies."""

import importlib.util


class MissingExtraError(ImportError):
    """A feature needs an extra that is not installed."""


def require(extra: str, *modules: str) -> None:
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise MissingExtraError(
                f"this needs {module}, which comes with the extra '{extra}': in a clone, run "
                f'pip install ".[{extra}]"; from a wheel or a git URL, '
                f'pip install "solitaire-env[{extra}] @ URL"'
            )
