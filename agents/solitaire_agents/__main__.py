"""`python -m solitaire_agents`, which is the command `solitaire-env`."""

import sys
from pathlib import Path

# As under the console script, a file of the current folder must not stand in for a library's.
if sys.path and Path(sys.path[0]) == Path.cwd():
    sys.path.append(sys.path.pop(0))

from solitaire_agents.cli import main

main()
