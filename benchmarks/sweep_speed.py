"""Times examples/sweep.toml, 200 hedges over eight years, from an empty cache and then again."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

EXAMPLE = Path(__file__).parents[1] / "examples" / "sweep.toml"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", default="2")
    jobs = parser.parse_args().jobs
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "basisline.cli", "sweep", EXAMPLE, "--json"]
        command += ["--jobs", jobs, "--cache", folder, "--out", folder]
        for label in ("empty cache", "again"):
            began = time.perf_counter()
            found = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
            print(
                f"{label}: {found['trials']} trials on {jobs} jobs in "
                f"{time.perf_counter() - began:.1f} s; deflated Sharpe "
                f"{found['deflated_sharpe']:.0%}"
            )


if __name__ == "__main__":
    main()
