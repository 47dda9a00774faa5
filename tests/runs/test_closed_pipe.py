"""A reader of the command's output, such as `head`, may exit at any time."""

import os
import subprocess
from pathlib import Path

import pytest
import yaml
from support import SIMSTUDY

import simstudy

pytestmark = pytest.mark.slow
PLUGIN = """
import numpy as np

def verbose(features, k):
    print("fitting", flush=True)
    return np.arange(len(features)) % k
"""


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_a_closed_pipe_costs_neither_a_fit_nor_the_report(small, jobs):
    Path("mine.py").write_text(PLUGIN)
    Path("study.yaml").write_text(
        yaml.safe_dump(small | {"methods": ["mine.verbose"], "criteria": []})
    )
    read_end, write_end = os.pipe()
    os.close(read_end)
    arguments = ["run", "study.yaml", "--plugin", "mine.py", "--jobs", jobs, "--no-mlflow"]
    with os.fdopen(write_end, "wb") as pipe:
        status = subprocess.call([*SIMSTUDY, *arguments], stdout=pipe, stderr=pipe)
    assert status == 0
    assert Path("results/small/report.html").is_file()
    assert simstudy.load("results/small").problems.empty
