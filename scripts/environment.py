"""The checkout's virtual environment, built on first use with the standard library alone.

This module must parse under older versions of Python, so that they get its error message.
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV_DIRECTORY = ROOT / ".venv"
CONSTRAINTS = ROOT / "constraints.txt"
MIN_PYTHON = tuple(map(int, (ROOT / ".python-version").read_text().split(".")))


def get_interpreter(venv_directory: Path) -> Path:
    """Return the path of the Python executable in `venv_directory`."""
    return venv_directory / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def has_current_python(venv_directory: Path) -> bool:
    """Return whether `venv_directory` has a working interpreter of the running minor version."""
    command = [get_interpreter(venv_directory), "-c", "import sys; print(sys.version_info[:2])"]
    try:
        output = subprocess.run(command, capture_output=True, text=True).stdout
    except OSError:
        return False
    return output.strip() == str(sys.version_info[:2])


def install_packages(venv_directory: Path, *arguments: str | Path) -> None:
    """Run `pip install ARGUMENTS` in `venv_directory`, and exit if it fails."""
    pip = [get_interpreter(venv_directory), "-m", "pip", "--disable-pip-version-check"]
    if subprocess.call([*pip, "install", "--quiet", *arguments], cwd=ROOT):
        sys.exit(f"The installation into {venv_directory} failed.")


def _ensure_installed(target: str) -> None:
    if not has_current_python(VENV_DIRECTORY):
        print(f"Creating {VENV_DIRECTORY} for Python {sys.version.split()[0]}.", file=sys.stderr)
        # `clear` would empty the target of a symbolic link, which other projects may use.
        if VENV_DIRECTORY.is_symlink():
            VENV_DIRECTORY.unlink()
        venv.create(VENV_DIRECTORY, clear=True, with_pip=True, symlinks=os.name != "nt")
    recipe = target.encode() + (ROOT / "pyproject.toml").read_bytes() + CONSTRAINTS.read_bytes()
    marker = VENV_DIRECTORY / f"installed-{hashlib.sha256(recipe).hexdigest()[:12]}"
    if not marker.exists():
        print(f"Installing into {VENV_DIRECTORY}. This takes a few minutes, once.", file=sys.stderr)
        install_packages(VENV_DIRECTORY, "--constraint", CONSTRAINTS, "--editable", target)
        marker.touch()


def run_module(target: str, *arguments: str) -> None:
    """Install `target`, run `python -m ARGUMENTS` in the checkout, and exit with its status."""
    if sys.version_info < MIN_PYTHON:
        required = ".".join(map(str, MIN_PYTHON))
        sys.exit(
            f"simstudy requires Python {required} or later; got {sys.version.split()[0]}. "
            f"Run: python{required} {sys.argv[0]}"
        )
    _ensure_installed(target)
    sys.exit(subprocess.call([get_interpreter(VENV_DIRECTORY), "-m", *arguments], cwd=ROOT))
