"""The peak memory of any one process while a study is run, summarized and reported."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

STUDY = """
k: {min: 2, max: 4}
data:
  milligan: {n: 20, vary: {clusters: [2, 3]}}
perturbations: [none, noise_variables]
methods: [ward]
criteria: [calinski_harabasz]
"""
CONDITIONS = 4


def peaks(folder, *words):
    """Seconds, and the megabytes of the command itself and of its largest worker."""
    started, largest = time.perf_counter(), {}
    command = [sys.executable, "-m", "simstudy", *words, "--no-mlflow"]
    process = psutil.Popen(
        command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    while process.poll() is None:
        with suppress(psutil.Error):
            for member in [process, *process.children(recursive=True)]:
                largest[member.pid] = max(
                    largest.get(member.pid, 0), member.memory_info().rss / 1e6
                )
        time.sleep(0.2)
    if process.returncode:
        sys.exit(f"{' '.join(command)} failed")
    return time.perf_counter() - started, largest.pop(process.pid), max(largest.values(), default=0)


def run(arguments):
    for data_sets in (100_000, 1_000_000):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "many.yaml").write_text(STUDY)
            seconds, parent, worker = peaks(
                folder, "run", "many.yaml", f"replicates={data_sets // CONDITIONS}"
            )
            sizes = [path.stat().st_size for path in Path(folder).rglob("*") if path.is_file()]
            print(
                f"{data_sets:,} data sets: run {seconds:.0f} s, {parent:.0f} MB, worker "
                f"{worker:.0f} MB; {len(sizes):,} files, {sum(sizes) / 1e6:.0f} MB on disk"
            )
            seconds, parent, _ = peaks(folder, "report", "results/many")
            print(f"  report {seconds:.0f} s, {parent:.0f} MB", flush=True)
