"""Two hundred methods against eight hundred, whose pairs the summaries all compare."""

import json
import tempfile
from pathlib import Path

import numpy as np
from benchmarks.memory import peaks
from benchmarks.peers import own_run


def write_study(folder, methods, replicates):
    """The fits are quick, so that the pairs weigh as much as they can."""
    study = {
        "replicates": replicates,
        "data": ["milligan"],
        "methods": {"flexible": {"vary": {"beta": np.linspace(-0.9, 0.5, methods).tolist()}}},
        "criteria": ["calinski_harabasz"],
    }
    path = Path(folder, "methods.yaml")
    path.write_text(json.dumps(study))
    return path


def measure(methods, replicates):
    with tempfile.TemporaryDirectory() as folder:
        path = write_study(folder, methods, replicates)
        return replicates * own_run(path)[1], *peaks(folder, "run", path.name)[:2]


def run(arguments):
    measure(2, 2)
    for replicates in (10, 200):
        few, many = (measure(methods, replicates) for methods in (200, 800))
        print(f"{replicates} replicates, from 200 to 800 methods")
        names = ("CPU seconds without the report", "seconds of the command", "its megabytes")
        for name, before, after in zip(names, few, many):
            print(f"  {name}: {before:.1f} to {after:.1f}, {after / before:.1f}x", flush=True)
