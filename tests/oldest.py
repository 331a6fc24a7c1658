"""Install the oldest release that pyproject.toml allows of each dependency."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

root = Path(__file__).parents[1]
project = tomllib.loads((root / "pyproject.toml").read_text())["project"]
extras = project["optional-dependencies"]
names = re.search(r"\[(.*)\]", extras["all"][0])[1].split(",")
wanted = [*project["dependencies"], *(each for name in names for each in extras[name])]
pins = [each.replace(">=", "==") for each in wanted]
subprocess.run([sys.executable, "-m", "pip", "install", "-q", f"{root}[dev]", *pins], check=True)
