"""Running Python on this checkout's code, or on that of an earlier commit."""

import contextlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).parents[1]


@contextlib.contextmanager
def checked_out(commit: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        yield Path(folder)


def python(tree: Path, code: str) -> subprocess.Popen[str]:
    path = os.pathsep.join(map(str, (tree, tree / "agents", ROOT / "benchmarks")))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    return subprocess.Popen(
        [sys.executable, "-P", "-c", code], env=os.environ | {"PYTHONPATH": path}, **pipes
    )
