"""What a study found, in sentences."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from scipy.special import bdtrc

from simstudy.core.sharing import shared
from simstudy.core.wording import counted, listed
from simstudy.inference.intervals import LEVEL
from simstudy.inference.summaries import Summaries
from simstudy.report.cells import figure_of
from simstudy.report.layout import best_first, where_cut
from simstudy.report.prose import NUMBER, failure_count
from simstudy.report.questions.answers import answers
from simstudy.study.vocabulary import ALPHA

OFTEN = 0.25


def _standing(frame: pd.DataFrame, names: list[str], column: str, measure: str) -> str:
    rows = best_first(frame.dropna(subset="rank")).to_dict("records")
    unranked = frame[frame["rank"].isna() & (frame["n"] > 0)].to_dict("records")

    means = [
        f"{_format_mean(row)} for {names[row[column]]} "
        f"without its {counted(row['_omitted'], 'failure')}"
        for row in unranked
    ]
    if not rows:
        return f"the {measure}, which cannot be ranked, is {listed(means, 3)}."
    note = f" Unranked: {listed(means, 3)}." if means else ""
    return _describe_order(rows, names, column, measure) + note


def _format_mean(row: Any) -> str:
    error = "" if pd.isna(row["mcse"]) else f" (standard error {figure_of(row, 'mcse')})"
    return figure_of(row) + error


def _describe_order(rows: list[Any], names: list[str], column: str, measure: str) -> str:
    first, last = rows[0], rows[-1]
    if len(rows) == 1:
        return f"{names[first[column]]} has a {measure} of {_format_mean(first)}."
    tied = [names[row[column]] for row in rows[1:] if row["tied_with_best"]]
    opening = f"{names[first[column]]} has the best {measure}, {_format_mean(first)}"
    if len(tied) == len(rows) - 1:
        return f"{opening}, but none of the others can be told from it."
    middle = (
        f"but cannot be told from {listed(tied, last='or')}"
        if tied
        else "clearly ahead of the rest"
    )
    return f"{opening}, {middle}. The worst is {names[last[column]]}, at {figure_of(last)}."


def _rank_findings(summaries: Summaries) -> Iterator[str]:
    board, names = summaries.of_score("leaderboard"), summaries.design.names("methods")
    for test in summaries.of_score("rank_tests").to_dict("records"):
        first, *rest = (
            board.dropna(subset="mean_rank")
            .sort_values("mean_rank", kind="stable")
            .to_dict("records")
        )
        near = [
            names[row["_method"]]
            for row in rest
            if row["mean_rank"] - first["mean_rank"] <= test["critical_difference"]
        ]
        if test["p_value"] > 1 - LEVEL:
            verdict = (
                f"but the ranks could differ so by chance (Friedman's p = {test['p_value']:.2f})"
            )
        elif near:
            verdict = f"within the critical difference of {listed(near)}"
        else:
            verdict = "ahead of the rest by more than the critical difference"
        yield (
            f"Over {counted(test['files'], 'file')}, {names[first['_method']]} has the best mean "
            f"rank, {first['mean_rank']:.2f}, {verdict}. It alone is best on {first['wins']}, and "
            f"shares the first place on {first['ties']}."
        )


def _mean_of(summaries: Summaries, position: int) -> str:
    score = summaries.design.variants["scores"][position]
    return f"mean {score.name}" + " (smaller is better)" * (not score.larger_is_better)


def _other_scores(summaries: Summaries) -> Iterator[str]:
    """Those that have the first score's leader are named together."""
    design, agreeing = summaries.design, []
    names, leader = design.names("methods"), summaries.order("methods")[0]
    has_leader = summaries.of_score("leaderboard")["rank"].notna().any()
    for position in range(summaries.first_score + 1, len(design.variants["scores"])):
        board = summaries.of_score("leaderboard", position)
        has_order = board.dropna(subset="rank")["mean"].nunique() > 1
        if not (has_order and design.variants["scores"][position].measures_merit):
            continue
        if has_leader and best_first(board)["_method"].iloc[0] == leader:
            agreeing.append(design.names("scores")[position])
        else:
            yield _standing(board, names, "_method", _mean_of(summaries, position))
    if agreeing:
        yield f"{names[leader]} also has the best mean {listed(agreeing)}."


def _method_findings(summaries: Summaries) -> Iterator[str]:
    design = summaries.design
    board, names = summaries.of_score("leaderboard"), design.names("methods")
    if board.empty or not board["n"].any():
        return
    score, cut = design.names("scores")[summaries.first_score], where_cut(summaries, NUMBER)
    opening = f"At {cut}, " if cut else "Overall, "
    yield opening + _standing(board, names, "_method", _mean_of(summaries, summaries.first_score))
    yield from _rank_findings(summaries)
    if board["rank"].isna().all():
        yield from _other_scores(summaries)
        return
    leader = best_first(board)["_method"].iloc[0]
    upsets, is_grid = [], not design.manifest.ranges
    for source, keys in (
        ("leaderboard_by_perturbation", ["_perturbation"]),
        ("leaderboard_by_factor", ["factor", "level"]),
    ):
        frame = summaries.of_score(source)
        for key, part in frame.groupby(keys, sort=False) if not frame.empty else ():
            own = part[part["_method"] == leader]
            if own["rank"].notna().any() and not own["tied_with_best"].any():
                best = best_first(part).iloc[0]
                where = (
                    design.names("perturbations")[key[0]]
                    if len(key) == 1
                    else f"{design.vocabulary.shown(key[0])} = {key[1]}"
                )
                means = f"{figure_of(best)} against {figure_of(own.iloc[0])}"
                upsets.append(f"by {names[best['_method']]} under {where} ({means})")
    if upsets:
        yield f"{names[leader]} is not best everywhere: it is clearly beaten {listed(upsets, 3)}."
    elif names[1:] and is_grid and design.manifest.conditions > max(int(design.is_file.sum()), 1):
        aside = ", single files aside" * bool(design.is_file.any())
        yield (
            f"No method clearly beats {names[leader]} under any one perturbation or factor "
            f"level{aside}."
        )
    if not (effects := summaries.of_score("effects")).empty:
        overall = effects[effects["data"] == effects["data"].iloc[0]]
        top = overall.head(3).to_dict("records")
        shares = [
            f"{row['effect']} ({row['eta_squared']:.0%})"
            for row in top
            if row["eta_squared"] >= 0.005
        ]
        if shares:
            yield f"The largest shares of the variance in {score} are those of {listed(shares)}."
        # A factor whose levels differ between the entries has a share only within each.
        within = effects[~effects["effect"].isin(overall["effect"])]
        for row in within.nlargest(1, "eta_squared").to_dict("records"):
            if row["eta_squared"] > top[0]["eta_squared"]:
                share = f"{row['eta_squared']:.0%}"
                yield f"But within {row['data']}, {row['effect']} has {share} of it."
    yield from _other_scores(summaries)


def _miscounts(summaries: Summaries) -> Iterator[str]:
    errors, names = summaries.get("choice_errors"), summaries.design.names("criteria")
    for sign, words in (("+", "too many"), ("-", "too few")):
        wrong = errors[errors["error"].str.startswith(sign)].groupby("_criterion")["mean"].sum()
        often = wrong[wrong > OFTEN].sort_values(ascending=False, kind="stable")
        if shares := [f"{names[position]} ({share:.0%})" for position, share in often.items()]:
            yield f"These choose {words} clusters in over a quarter of the fits: {listed(shares)}."


def _criterion_findings(summaries: Summaries) -> Iterator[str]:
    names = summaries.design.names("criteria")
    if not (board := summaries.get("criteria_leaderboard")).empty and board["n"].any():
        methods, judged = summaries.design.names("methods"), summaries.judged_methods
        over = f"all {len(methods)} methods" if judged == methods else listed(judged)
        opening = f"In choosing k, over {over}, " if methods[1:] else "In choosing k, "
        yield opening + _standing(board, names, "_criterion", "hit rate")
        leader = best_first(board)["_criterion"].iloc[0]
        by_method = summaries.get("criteria_by_method")
        own = by_method[(by_method["_criterion"] == leader) & (by_method["n"] > 0)]
        if board["rank"].notna().any() and own["mean"].nunique() > 1:
            low, high = (own.loc[place] for place in (own["mean"].idxmin(), own["mean"].idxmax()))
            yield (
                f"The hit rate of {names[leader]} runs from {figure_of(low)} with "
                f"{methods[low['_method']]} to {figure_of(high)} with {methods[high['_method']]}."
            )
        yield from _miscounts(summaries)
        edges, top = summaries.get("edge_choices"), summaries.design.manifest.ks[-1]
        stuck = edges[(edges["edge"] == "k.max") & (edges["mean"] > OFTEN)]["_criterion"]
        if len(stuck) and top > summaries.design.true_k.max():
            yield (
                f"Over a quarter of the choices of {listed([names[p] for p in stuck])} are the "
                f"largest k allowed, {top}, so these results depend on the range."
            )
    if not (nulls := summaries.get("false_discoveries")).empty and nulls["rank"].notna().any():
        best, always = best_first(nulls).iloc[0], (nulls["mean"] == 1).sum()
        failures = f", counting its {counted(best['failed'], 'failure')}" * bool(best["failed"])
        or_fails = " or fails" if (nulls["failed"] > nulls["_omitted"]).any() else ""
        if best["mean"] == 1:
            yield f"On data without clusters, every criterion always finds some{or_fails}."
        else:
            yield (
                f"On data without clusters, {names[best['_criterion']]} finds some{or_fails} "
                f"least often ({best['mean']:.0%} of fits{failures})"
                + (f"; {counted(always, 'criterion', 'criteria')} always did." if always else ".")
            )


def _broken_level(summaries: Summaries, sizes: pd.DataFrame, name: str) -> Iterator[str]:
    """By exact binomial tests, with Bonferroni's correction over the conditions."""
    chances = bdtrc((sizes["mean"] * sizes["n"]).round() - 1, sizes["n"].astype(int), ALPHA)
    # The replicates of real data are not independent trials of the null hypothesis.
    is_simulated = summaries.design.strata.sources[sizes["_data"]] < 0
    broken = sizes[is_simulated & (chances * len(sizes) < 1 - LEVEL)]
    data, perturbations = map(summaries.design.names, ("data", "perturbations"))
    cases = [
        f"{row['mean']:.0%} of {data[row['_data']]}"
        + f" under {perturbations[row['_perturbation']]}" * (len(perturbations) > 1)
        for row in broken.sort_values("mean", ascending=False, kind="stable").to_dict("records")
    ]
    if cases:
        yield f"{name} breaks its level beyond chance: it rejects {listed(cases, 3)}."


def _test_findings(summaries: Summaries) -> Iterator[str]:
    if (rejections := summaries.get("rejections")).empty:
        return
    cases = {
        "size": "no more clusters than modes allowed",
        "power": "more clusters than modes allowed",
        "": "no true k",
    }
    at_level = rejections[(rejections["alpha"] == ALPHA) & (rejections["n"] > 0)]
    for position, name in enumerate(summaries.design.names("tests")):
        own, spans = at_level[at_level["_test"] == position], []
        for measure, case in cases.items():
            if len(rates := own[own["measures"] == measure]["mean"]):
                span = " to ".join(dict.fromkeys([f"{rates.min():.0%}", f"{rates.max():.0%}"]))
                spans.append(f"{span} of the data sets with {case}")
        if spans:
            yield f"At the 5% level, {name} rejects {', and '.join(spans)}."
        yield from _broken_level(summaries, own[own["measures"] == "size"], name)


def subjects(summaries: Summaries) -> list[str]:
    """A study is mainly of what it has most of."""
    variants = summaries.design.variants
    return sorted(("methods", "criteria", "tests"), key=lambda section: -len(variants[section]))


@shared
def findings(summaries: Summaries) -> list[str]:
    parts = {"methods": _method_findings, "criteria": _criterion_findings, "tests": _test_findings}
    design = summaries.design
    found = [sentence for each in answers(summaries) for sentence in each.sentences()]
    if design.manifest.target:
        return [*found, failure_count(summaries)]
    found += [sentence for subject in subjects(summaries) for sentence in parts[subject](summaries)]
    if design.has_truth.any() and not design.structured.any() and design.variants["methods"]:
        found.append("No data have clusters, so methods are not ranked.")
    return [*found, failure_count(summaries)]
