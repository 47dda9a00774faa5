"""CPU time per data set on the two benchmark studies, beside scikit-learn and R."""

import cProfile
import gc
import json
import math
import pstats
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from numba.core.registry import CPUDispatcher

from simstudy.api.running import compute
from simstudy.runner.sweep import Progress
from simstudy.study.load import load_study

# The peers are slow, so they run fewer replicates than the studies do.
PEER_REPLICATES = {"recovery": 30, "gap": 5}
R_NAMES = {"ward.D2": "ward"}


def own_run(path, overrides=()):
    """The results and CPU seconds per data set, with the tables and summaries but no report."""
    study = load_study(path, overrides)
    with tempfile.TemporaryDirectory() as folder:
        started = time.process_time()
        results = compute(study, Path(folder), 1, Progress(), report=False)
        seconds = time.process_time() - started
    return results.leaderboard, seconds / (study.conditions * study.header.replicates)


def seconds_in_kernels(path, replicates=20):
    """Per data set. The profiler slows the Python around the kernels, but not them."""
    profile = cProfile.Profile()
    profile.runcall(own_run, path, [f"replicates={replicates}"])
    codes = (found.__code__ for found in gc.get_objects() if type(found) is CPUDispatcher)
    kernels = {(code.co_filename, code.co_name) for code in codes}
    rows = pstats.Stats(profile).stats.items()
    seconds = sum(row[2] for (file, _, name), row in rows if (file, name) in kernels)
    return seconds / (load_study(path).conditions * replicates)


def peer_run(command, name, replicates):
    output = subprocess.run([*command, name, str(replicates)], check=True, capture_output=True)
    return json.loads(output.stdout)


def run(arguments):
    peers = {"scikit-learn": [sys.executable, arguments.shared / "peers/sklearn_study.py"]}
    if shutil.which("Rscript"):
        peers["R"] = ["Rscript", arguments.shared / "peers/r_study.R"]

    for name, default_replicates in PEER_REPLICATES.items():
        path = arguments.shared / f"studies/benchmark_{name}.yaml"
        replicates = arguments.peer_replicates or default_replicates
        own_run(path, ["replicates=1"])
        board, seconds = own_run(path)
        print(f"\nbenchmark_{name}\n  simstudy: {1000 * seconds:.1f} ms per data set")
        print(
            f"    {1 - seconds_in_kernels(path) / seconds:.0%} of it outside the compiled kernels"
        )
        others = {peer: peer_run(command, name, replicates) for peer, command in peers.items()}
        for peer, result in others.items():
            theirs = result["seconds_per_data_set"]
            print(f"  {peer}: {1000 * theirs:.1f} ms per data set, {theirs / seconds:.1f}x as long")
        # The peers give no standard error, so ours is scaled to their number of replicates.
        inflation = math.sqrt(load_study(path).header.replicates / replicates)
        print("  adjusted Rand (standard error):")
        for row in board.itertuples():
            line = f"    {row.method:<12}simstudy {row.mean:.3f} ({row.mcse:.3f})"
            for peer, result in others.items():
                means = {R_NAMES.get(key, key): v for key, v in result["adjusted_rand"].items()}
                line += f"   {peer} {means[row.method]:.3f} ({row.mcse * inflation:.3f})"
            print(line, flush=True)
