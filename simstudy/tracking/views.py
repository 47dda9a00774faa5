"""Saved views of MLflow's UI, in the format of MLflow 3.19, which does not document it."""

import json
import zlib
from base64 import b64encode
from dataclasses import dataclass, field, replace
from typing import Any

VERSION = "3.19"
TAG = "mlflow.sharedViewState."
CHARTS = "charts"
TITLES = {
    "methods": "Leaderboard of methods",
    "criteria": "Leaderboard of criteria",
    "tests": "Tests at the 5% level",
    CHARTS: "Charts",
}
LONGEST_TAG = 5000
"""What every MLflow 3 server takes."""
MOST_CHARTS = 30


@dataclass(frozen=True)
class View:
    """The runs of one kind, as a table and as charts: MLflow's icons switch between the two."""

    kind: str
    columns: list[str]
    bars: list[str]
    parts: list[str]
    """A metric for each perturbation or condition. They follow the columns, and the bars."""
    ascending: bool | None = None
    """Of the first column. None if it is no ranking."""
    curves: list[str] = field(default_factory=list)

    @property
    def search(self) -> dict[str, Any]:
        """The part that a plain link can carry too."""
        by_name = self.ascending is None
        return {
            "searchFilter": f"tags.kind = '{self.kind}'",
            "orderByKey": "tags.`mlflow.runName`" if by_name else f"metrics.`{self.columns[0]}`",
            "orderByAsc": by_name or self.ascending,
        }

    def _table(self) -> dict[str, Any]:
        # At the default width, names that start alike are cut to the same few letters.
        widths = {f"metrics.`{name}`": 50 + 7 * len(name) for name in self.columns + self.parts}
        return {"selectedColumns": [*widths], "columnOrder": [*widths], "columnWidths": widths}

    def _charts(self) -> dict[str, Any]:
        bars: list[dict[str, Any]] = [
            {"type": "BAR", "metricKey": key} for key in self.bars + self.parts
        ]
        line = {"type": "LINE", "xAxisKey": "step", "scaleType": "linear", "lineSmoothness": 0}
        charts = [*bars[:1], *(line | {"metricKey": key} for key in self.curves), *bars[1:]]
        name = "Comparison"
        if len(charts) > MOST_CHARTS:
            name = f"The first {MOST_CHARTS} of {len(charts)} charts"
        shown = {"isGenerated": False, "deleted": False}
        section = {"uuid": "ours", "name": name, "display": True, "isReordered": True, "columns": 2}
        place = {"metricSectionId": "ours", "runsCountToCompare": 100}
        return {
            "runsHiddenMode": "SHOW_ALL",
            "isAccordionReordered": True,
            "compareRunSections": [section | shown],
            "compareRunCharts": [
                {"uuid": f"chart{i}"} | place | shown | chart
                for i, chart in enumerate(charts[:MOST_CHARTS])
            ],
        }

    def _state(self) -> str:
        text = json.dumps(self.search | self._table() | self._charts())
        return "deflate;" + b64encode(zlib.compress(text.encode(), 9)).decode()

    def tag(self, key: str, created: int) -> str:
        # The Views menu always opens the table, so the charts are kept out of it: it lists only
        # the states that are wrapped with a name.
        if key == CHARTS:
            return self._state()
        return json.dumps({"name": TITLES[key], "createdAt": created, "state": self._state()})

    def fitted(self) -> View:
        """With as many of its parts as a tag can hold."""
        view, wrapping = self, 100
        while view.parts and len(view._state()) + wrapping > LONGEST_TAG:
            view = replace(view, parts=view.parts[: len(view.parts) * 9 // 10])
        return view
