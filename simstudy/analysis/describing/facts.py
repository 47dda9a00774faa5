"""Every number of an analysis, each computed when it is first asked for."""

from functools import cached_property
from itertools import compress

import numpy as np
import pandas as pd

from simstudy.analysis.clustering import Clustering
from simstudy.analysis.describing import description, shapes, validation
from simstudy.analysis.describing.coding import Coding
from simstudy.analysis.describing.panel import Panel
from simstudy.analysis.describing.short_rules import RuleSet, describe_by_rules
from simstudy.analysis.input_rows import InputRows
from simstudy.analysis.labeling import labeled_frame
from simstudy.analysis.options import Options
from simstudy.core.arrays import Floats


class Facts:
    """Clusters are numbered from 1, the largest first."""

    def __init__(self, rows: InputRows, options: Options) -> None:
        self.rows, self.variables = rows, rows.variables
        self.clustering = Clustering(
            rows.values, rows.variables, options, rows.grid.place, rows.scales
        )
        self.options, self.k = self.clustering.options, self.clustering.k
        self.panel, self.coding = Panel(self.clustering), Coding(self.clustering)
        self.numeric = list(compress(self.variables, self.clustering.numeric))
        """The variables that are no categories."""
        self._owners = [self.variables[j] for j in self.coding.owners]
        self._used = self.clustering.used
        self._labels = self.clustering.labels[self._used]

    @property
    def has_structure(self) -> bool:
        """Whether there is more evidence of clusters than data without any would give."""
        return self.clustering.has_structure

    @cached_property
    def labels(self) -> pd.DataFrame:
        """Every input row, in order, with its cluster, membership, distance and flags."""
        return labeled_frame(self.rows, self.clustering.assignment)

    @cached_property
    def structure(self) -> pd.DataFrame:
        """The evidence for compact groups at each k, in standard deviations of data without."""
        if self.clustering.has_categories:
            return pd.DataFrame({"evidence": []})
        ks = pd.Index(self.clustering.ks[1:], name="k")
        return pd.DataFrame({"evidence": self.clustering.evidence.values}, ks)

    @property
    def choices(self) -> pd.DataFrame:
        """The k that each criterion chooses for each method."""
        return self.panel.choices

    @property
    def curves(self) -> pd.DataFrame:
        """The values behind the panel's choices."""
        return self.panel.curves

    @property
    def agreement(self) -> pd.DataFrame:
        """The adjusted Rand index between every two methods, at the analysis's k."""
        return self.panel.agreement

    @cached_property
    def silhouettes(self) -> pd.DataFrame:
        """The silhouette width of each row of the sample, by its position in the input."""
        sample = self.clustering.sample
        columns = {
            "cluster": self.clustering.labels[sample] + 1,
            "silhouette": validation.silhouettes(self.clustering),
        }
        return pd.DataFrame(columns, pd.Index(sample, name="position")).sort_index()

    @cached_property
    def stability(self) -> pd.DataFrame:
        """Each cluster's mean Jaccard similarity to its best match in a bootstrap sample."""
        return validation.stability(self.clustering)

    @cached_property
    def sizes(self) -> pd.DataFrame:
        placed = self.clustering.assignment
        flags = pd.DataFrame({"rows": 1, "far": placed.far, "incomplete": placed.missing > 0})
        table = flags.groupby(placed.labels + 1).sum().drop(index=0, errors="ignore")
        table.insert(1, "share", table["rows"] / table["rows"].sum())
        return table.rename_axis("cluster")

    @cached_property
    def profiles(self) -> pd.DataFrame:
        """Summary statistics of each numeric variable in each cluster, in the original units."""
        numbers = self.rows.values[:, self.clustering.numeric]
        return description.profiles(numbers, self.clustering.labels, self.numeric)

    @cached_property
    def shares(self) -> pd.DataFrame:
        """Each level's share of each cluster, and of all the rows."""
        rows = self.rows
        return description.shares(rows.values, self.clustering.labels, self.variables, rows.scales)

    @cached_property
    def scatter_matrices(self) -> description.Scatter:
        """T, W and B of the numeric variables in the rows that have them all, in their units."""
        numbers = self.rows.values[np.ix_(self._used, np.flatnonzero(self.clustering.numeric))]
        complete = ~np.isnan(numbers).any(axis=1)
        return description.Scatter.of(numbers[complete], self._labels[complete])

    @cached_property
    def plotted_scatter(self) -> description.Scatter:
        """Of the columns of `coding`, scaled and with their gaps filled."""
        return description.Scatter.of(self._points, self._labels)

    @cached_property
    def scatter(self) -> pd.DataFrame:
        """T = W + B for each variable, in scaled units so that the variables can be added."""
        rows = self.coding.in_units(self.clustering.scaled[self._used])
        return description.scatter_table(rows, self._labels, self._owners)

    @property
    def explained(self) -> float:
        """tr B / tr T, in scaled units."""
        return float(self.scatter["between"].sum() / self.scatter["total"].sum())

    @cached_property
    def defining(self) -> pd.DataFrame:
        """For each cluster, the variables in the order in which they set it apart."""
        return description.defining_variables(
            self.coding(self.rows.values), self.clustering.labels, self._owners, self.coding.levels
        )

    @cached_property
    def shapes(self) -> pd.DataFrame:
        """Whether each cluster is compact, elongated or hollow, and which others it surrounds."""
        return shapes.of_clustering(self.clustering, self._used)

    @cached_property
    def rule_set(self) -> RuleSet | None:
        """The rules, with their accuracy on all the rows used and under cross-validation."""
        if self.k == 1:
            return None
        clustering = self.clustering
        rows, filled = (
            self.coding(v[self._used]) for v in (clustering.values, clustering.filled_values)
        )
        return describe_by_rules(
            rows, filled, self._labels, clustering.data.n, self.coding.condition
        )

    @property
    def rules(self) -> pd.DataFrame:
        return self.rule_set.table if self.rule_set else pd.DataFrame()

    @cached_property
    def _points(self) -> Floats:
        return self.coding.in_units(self.clustering.filled[self._used])

    @cached_property
    def principal_components(self) -> description.Projection:
        """Its points are in the order of `clustering.used`."""
        return description.principal_components(self._points, self.plotted_scatter)

    @cached_property
    def discriminants(self) -> description.Projection:
        return description.discriminants(self._points, self.plotted_scatter, self.k)

    @cached_property
    def _known(self) -> tuple[pd.DataFrame, float]:
        if self.rows.known is None:
            return pd.DataFrame(), np.nan
        return validation.against_known(
            self.rows.known, self.clustering.labels, self.clustering.strays
        )

    @property
    def known(self) -> pd.DataFrame:
        """The known labels against the clusters."""
        return self._known[0]

    @property
    def adjusted_rand(self) -> float:
        """Between the known labels and the clusters; NaN without labels."""
        return self._known[1]
