"""The git commit that this copy of simstudy was made from.

The build hook runs this file too, so it imports only the standard library.
"""

import subprocess
from pathlib import Path

# Written into wheels and source distributions, which have no repository.
COMMIT_FILE = "commit.txt"


def find_commit(package_directory: Path) -> str:
    """Return the commit, with `-dirty` after uncommitted changes, or "" if it is unknown."""
    if (recorded := package_directory / COMMIT_FILE).is_file():
        return recorded.read_text(encoding="ascii").strip()
    if not (package_directory.parent / ".git").exists():
        return ""
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        result = subprocess.run(command, cwd=package_directory, capture_output=True, text=True)
    except OSError:
        return ""
    return result.stdout.strip()
