"""Wall time of short commands, beside the time that importing the libraries takes."""

import os
import statistics
import subprocess
import sys
import tempfile
import time

IMPORTS = (
    "import hydra, joblib, mlflow, numba, pandas, scipy.stats, sklearn.cluster, matplotlib.pyplot"
)
REPEATS = 5
ONE_DATA_SET = ["replicates=1", "data=[milligan]", "perturbations=[none]"]
STUDIES = {
    "quickstart": [],
    "with one start of EM": ["methods.mixture_em.starts=1", "methods.mixture_em.tolerance=1e-4"],
    "one data set": ONE_DATA_SET,
    "one data set, no MLflow": [*ONE_DATA_SET, "--no-mlflow"],
    "40 replicates": ["replicates=40"],
}


def seconds(words, folder, env=None):
    """Until the first line of results, and until the end."""
    started = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, *words], cwd=folder, env=env, stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    ) as process:  # fmt: skip
        process.stdout.readline()
        first = time.perf_counter() - started
        process.stdout.read()
    if process.returncode:
        sys.exit(f"{' '.join(words)} failed")
    return first, time.perf_counter() - started


def medians(words, again=False, cold=False):
    """The two times, and the second over that of the imports just before, since speed drifts."""
    found = []
    for _ in range(1 if cold else REPEATS):
        with tempfile.TemporaryDirectory() as folder:
            env = os.environ | {"NUMBA_CACHE_DIR": folder} if cold else None
            imports = seconds(["-c", IMPORTS], folder)[1]
            first, whole = [seconds(words, folder, env) for _ in range(1 + again)][-1]
            found.append((first, whole, whole / imports))
    return [statistics.median(each) for each in zip(*found)]


def run(arguments):
    # The libraries have their bytecode, as an installed simstudy has, and so must a checkout.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    command = ["-m", "simstudy", "run", "quickstart"]
    with tempfile.TemporaryDirectory() as folder:
        seconds(command, folder)
    imports = medians(["-c", IMPORTS])[1]
    print(f"the imports: {imports:.2f} s")
    rows = [(name, words, {}) for name, words in STUDIES.items()]
    rows += [("finished already", [], {"again": True}), ("nothing compiled", [], {"cold": True})]
    for name, words, options in rows:
        first, whole, ratio = medians([*command, *words], **options)
        alone = medians([*command, *words, "--jobs", "1"], **options)[1]
        print(
            f"{name}: results at {first:.1f} s, done at {whole:.1f} s, {ratio:.2f} times "
            f"the imports; {alone:.1f} s with --jobs 1",
            flush=True,
        )
