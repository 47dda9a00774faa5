"""A study of very many methods."""

from support import run

from simstudy.report.tables import Tables


def test_the_printed_differences_of_many_methods_are_those_with_the_best(tmp_path, monkeypatch):
    monkeypatch.setattr("simstudy.report.layout.MOST_IN_ALL_PAIRS", 3)
    study = {"data": ["milligan"], "replicates": 3, "k": {"min": 3, "max": 3}}
    results = run(study | {"methods": ["single", "average", "ward", "median"]}, tmp_path / "out")
    table, best = (
        Tables(results.summaries).all()["differences"],
        results.leaderboard["method"].iloc[0],
    )
    assert len(results.summary("differences")) == 6 and len(table.cells) == 3
    assert (table.cells.iloc[:, :2] == best).any(axis=1).all()
    assert "summary/differences.csv has all" in table.caption
