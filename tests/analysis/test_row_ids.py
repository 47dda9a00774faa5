"""An analysis names rows by their ids only on request."""

import base64
import re
from pathlib import Path

import pandas as pd
import pytest
from support import sample, snapshot

pytestmark = pytest.mark.slow


def find_files_with_ids(directory):
    def decode_images(content):
        return b"".join(map(base64.b64decode, re.findall(rb";base64,([\w+/=]+)", content)))

    files = snapshot(directory).items()
    return {path.name for path, text in files if b"patient-" in text + decode_images(text)}


@pytest.mark.parametrize("id_option", [[], ["--id", "id"]])
def test_only_the_labels_hold_ids_unless_they_are_requested(cli, id_option):
    frame = pd.DataFrame(sample(n=60, clusters=3).data.features).add_prefix("x")
    frame.loc[7, "x0"] = 5000  # The findings name an outlier's row.
    frame.insert(0, "id", [f"patient-{row}" for row in range(60)])
    frame.to_csv("table.csv", index=False)

    status, output, _ = cli("analyze", "table.csv", "--out", "plain", *id_option)
    assert (status, "at line 9" in output) == (0, True)
    assert find_files_with_ids(Path("plain")) == {"labels.csv"}

    status, output, _ = cli("analyze", "table.csv", "--out", "named", "--show-ids", *id_option)
    assert (status, "at patient-7" in output) == (0, True)
    assert find_files_with_ids(Path("named")) == {"labels.csv", "report.html", "dendrogram.svg"}
