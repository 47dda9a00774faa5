"""The build hook that records the git commit in a wheel or source distribution."""

import runpy
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CommitHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        package_directory = Path(self.root, "simstudy")
        module = runpy.run_path(str(package_directory / "store/commit.py"))
        file_name = module["COMMIT_FILE"]
        # An editable install asks git at run time, and a source distribution has the file.
        if version != "editable" and not (package_directory / file_name).exists():
            path = Path(self._scratch.name, file_name)
            path.write_text(module["find_commit"](package_directory), encoding="ascii")
            build_data["force_include"][str(path)] = f"simstudy/{file_name}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()
