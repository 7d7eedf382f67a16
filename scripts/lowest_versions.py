"""Print the lowest versions that pyproject.toml declares, as pip constraints.

Torch keeps its usual pin, since its old builds come only with gigabytes of CUDA.
"""

import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
extras = project["optional-dependencies"]
for requirement in project["dependencies"] + extras["train"] + extras["human"]:
    if not requirement.startswith("torch"):
        print(requirement.replace(">=", "==", 1))
print(*re.findall(r"(?m)^torch==.*", (ROOT / "requirements" / "main.txt").read_text()))
