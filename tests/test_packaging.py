"""The declared dependencies, and the scripts' virtual environment."""

import ast
import runpy
import sys
import tomllib
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from support import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def list_imported_packages(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.partition(".")[0]


def test_every_imported_library_is_declared():
    requirements = [*PROJECT["dependencies"], *PROJECT["optional-dependencies"]["dask"]]
    declared = {canonicalize_name(Requirement(each).name) for each in requirements}
    imported = {
        name for path in ROOT.glob("simstudy/**/*.py") for name in list_imported_packages(path)
    }
    providers = metadata.packages_distributions()
    undeclared = [
        name
        for name in imported - sys.stdlib_module_names - {"simstudy"}
        if not declared & set(map(canonicalize_name, providers[name]))
    ]
    assert undeclared == []


def test_python_version_file_agrees_with_requires_python():
    assert PROJECT["requires-python"] == f">={(ROOT / '.python-version').read_text().strip()}"


def test_a_venv_of_another_python_is_not_current():
    has_current_python = runpy.run_path(str(ROOT / "scripts/environment.py"))["has_current_python"]
    interpreter = Path("old/bin/python")
    assert not has_current_python(Path("old"))
    interpreter.parent.mkdir(parents=True)
    interpreter.write_text("#!/bin/sh\necho '(3, 11)'\n")
    interpreter.chmod(0o755)
    assert not has_current_python(Path("old"))
    interpreter.unlink()
    interpreter.symlink_to(sys.executable)
    assert has_current_python(Path("old"))
