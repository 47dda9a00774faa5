"""Run every shipped study at a few replicates, or reproduce those runs in this environment."""

import argparse
import sys
import warnings
from pathlib import Path

import simstudy
from simstudy.api.running import compute
from simstudy.runner.progress import Progress
from simstudy.study.compose import shipped
from simstudy.study.load import load_study


def run_studies(output_directory: Path, replicates: int) -> None:
    overrides = [f"replicates={replicates}", "precision=null", "keep=[partitions]"]
    for name in shipped():
        compute(
            load_study(name, overrides), output_directory / name, None, Progress(), report=False
        )


def reproduce_studies(output_directory: Path) -> int:
    """Print the differences, and return the number of studies that have any."""
    failure_count = 0
    for name in shipped():
        outcome = simstudy.reproduce(output_directory / name, jobs=1)
        failure_count += not outcome
        for difference in outcome.differences:
            print(f"{name}: {difference}", flush=True)
    print(f"{len(shipped()) - failure_count} of {len(shipped())} studies were reproduced.")
    print(f"Changes: {'; '.join(outcome.changes)}.")
    return failure_count


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["run", "reproduce"])
    parser.add_argument("directory", type=Path)
    parser.add_argument("--replicates", type=int, default=2)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", simstudy.FitWarning)
    if arguments.action == "run":
        run_studies(arguments.directory, arguments.replicates)
    elif reproduce_studies(arguments.directory):
        sys.exit(1)
