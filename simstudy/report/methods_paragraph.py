"""A study's design in sentences, with citations, for a paper's methods section."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from typing import Any

from simstudy.core.component import Component
from simstudy.core.paths import fold, spelled
from simstudy.core.roles import FILE
from simstudy.core.wording import counted, listed
from simstudy.inference.summaries import Summaries
from simstudy.report.failures import describe_rule
from simstudy.report.layout import where_cut
from simstudy.report.prose import NUMBER, conventions, uses_cuts
from simstudy.report.questions.answers import answers
from simstudy.store.manifest import VariantRecord
from simstudy.study.model import show
from simstudy.study.sections import SECTIONS
from simstudy.study.vocabulary import SCORE

_VARIED = "varied"


def _select_nested(tuned: dict[str, list[Any]], key: str) -> dict[str, list[Any]]:
    """Return the entries of `tuned` whose paths start with `key`, without that prefix."""
    parts = ((path.partition("."), values) for path, values in tuned.items())
    return {rest: values for (first, _, rest), values in parts if rest and fold(first) == key}


def _stated(parameters: Any, tuned: dict[str, list[Any]] | None = None) -> Any:
    """With the defaults, which decide results, but for those that other parameters make idle.

    `tuned` has the candidate values, by path, of the parameters that `parameters` lacks.
    """
    tuned = tuned or {}
    if isinstance(parameters, list):
        return [_stated(item, _select_nested(tuned, str(i))) for i, item in enumerate(parameters)]
    if not isinstance(parameters, dict) or "use" not in parameters:
        return parameters
    values = dict(parameters)
    use = values.pop("use")
    # A test and a criterion can share a name, and then differ in their parameters.
    known = (s.built_in[use] for s in SECTIONS.values() if use in s.built_in)
    kind = next((c for c in known if values.keys() <= c.model_fields.keys()), Component)
    own = {spelled(path, kind.model_fields): v for path, v in tuned.items() if "." not in path}
    # A parameter is idle only if it is so for every candidate.
    stated: dict[str, Any] = {}
    for candidate in product(*own.values()):
        stated |= kind.stated_parameters(values | dict(zip(own, candidate)))
    tuned = tuned | kind.get_tuned_values(values)
    return {"use": use} | {
        name: _stated(value, _select_nested(tuned, name))
        for name, value in stated.items()
        if value is not None and name not in own
    }


def _common(values: list[Any]) -> Any:
    """What the variants share, down to the parameters of the components within them."""
    if all(isinstance(v, dict) and v.get("use") == values[0].get("use") for v in values):
        names = dict.fromkeys(name for value in values for name in value)
        parts = {name: _common([v[name] for v in values if name in v]) for name in names}
        return {name: part for name, part in parts.items() if part not in (_VARIED, [])}
    if all(value == values[0] for value in values):
        return values[0]
    are_steps = all(isinstance(v, list) and len(v) == len(values[0]) for v in values)
    if are_steps and all(isinstance(item, dict) for item in values[0]):
        return [_common(list(items)) for items in zip(*values)]
    return _VARIED


def _assignments(values: dict[str, Any]) -> list[str]:
    return [f"{name} = {_parameter(value)}" for name, value in values.items() if name != "use"]


def _parameter(value: Any) -> str:
    if isinstance(value, dict) and "use" in value:
        inside = ", ".join(_assignments(value))
        return f"{value['use']} ({inside})" if inside else str(value["use"])
    if isinstance(value, dict):
        return f"({', '.join(_assignments(value))})"
    return f"[{', '.join(map(_parameter, value))}]" if isinstance(value, list) else show(value)


def _entry_text(variants: list[VariantRecord]) -> str:
    first, stated = variants[0], [_stated(variant.parameters) for variant in variants]
    details = [first.parameters["use"]] if first.parameters["use"] != first.label else []
    shared = _common(stated)

    def meaning(factor: str, level: str) -> str:
        """A level that is only a name, with the parameters that it sets."""
        own = _common([s for v, s in zip(variants, stated) if show(v.levels[factor]) == level])
        sets = {n: v for n, v in own.items() if n not in shared and n not in first.levels}
        is_name = sets and factor not in (FILE, *first.parameters)
        return f"{level} {_parameter(sets)}" if is_name else level

    for factor in first.levels:
        levels = dict.fromkeys(show(variant.levels[factor]) for variant in variants)
        details.append(f"{factor} = {listed([meaning(factor, v) for v in levels], None, 'or')}")
    details += _assignments({n: v for n, v in shared.items() if n not in first.levels})
    inside = "; ".join(filter(None, [", ".join(details), first.citation]))
    return f"{first.label} ({inside})" if inside else first.label


def _how_fitted(summaries: Summaries) -> str:
    """The range of k is stated only where a reported result depends on it."""
    manifest = summaries.design.manifest
    ks = manifest.ks
    is_chosen = manifest.variants["criteria"] or summaries.is_at_best_k
    if is_chosen or (uses_cuts(manifest) and not manifest.variants["scores"]):
        return f"clustered for k = {ks[0]}" + f" to {ks[-1]}" * (len(ks) > 1)
    return "clustered" if uses_cuts(manifest) else "fitted"


def _how_scored(summaries: Summaries, entries: str) -> Iterator[str]:
    manifest, known = summaries.design.manifest, SECTIONS["scores"].built_in
    external: dict[str, None] = {}
    internal = []
    for score in summaries.design.variants["scores"]:
        convention = getattr(known.get(score.parameters["use"]), "convention", "")
        if convention and score.needs_truth:
            external[convention] = None
        elif convention:
            internal.append(f"The index {score.name} judges {convention}.")
    cut = where_cut(summaries, NUMBER) * uses_cuts(manifest)
    opening = "Partitions were scored" if internal else "Recovery was measured"
    how = f", {', and '.join(external)}" * bool(external)
    yield f"{opening}{f' at {cut}' * bool(cut)} by {entries}{how}."
    yield from [*internal, *conventions(summaries)]


def _describe_failure_rules(summaries: Summaries) -> list[str]:
    design, measures = summaries.design, defaultdict(list)
    for index, name in enumerate(design.names("scores")):
        measures[describe_rule(design.failures.get_rule(SCORE, index))].append(name)
    if design.variants["criteria"]:
        measures[describe_rule(design.failures.get_rule("hit_rate"))].append("the hit rate")
    return [f"For {listed(names, None)}, a failure {rule}." for rule, names in measures.items()]


def methods_paragraph(summaries: Summaries) -> str:
    manifest, variants = summaries.design.manifest, summaries.design.variants

    def entries(section: str) -> str:
        by_label: dict[str, list[VariantRecord]] = {}
        for variant in variants[section]:
            by_label.setdefault(variant.label, []).append(variant)
        return listed([_entry_text(group) for group in by_label.values()], None)

    libraries = manifest.libraries
    each = "each of " if manifest.conditions > 1 else ""
    up_to = "up to " * (manifest.data_sets < manifest.conditions * manifest.replicates)
    sentences = [
        f"We ran {up_to}{counted(manifest.replicates, 'replicate')} of {each}"
        f"{counted(manifest.conditions, 'condition')}, with seed {manifest.seed}.",
        f"Data came from {entries('data')}.",
    ]
    if len(perturbations := manifest.variants["perturbations"]) > 1:
        shared = "The same base data sets were used under each perturbation"
        shared = "The perturbations were" if manifest.target else shared
        sentences.append(f"{shared}: {entries('perturbations')}.")
    elif perturbations[0].parameters["use"] != "none":
        sentences.append(f"They were perturbed by {entries('perturbations')}.")
    for block in manifest.excluded:
        groups = ([v.name for v in variants[s] if v.id in ids] for s, ids in block.items())
        sentences.append(f"We excluded {' with '.join(listed(g, None, 'or') for g in groups)}.")
    if manifest.variants["tests"]:
        sentences.append(f"The number of modes was tested by {entries('tests')}.")
    if manifest.variants["methods"]:
        sentences.append(f"Each was {_how_fitted(summaries)} by {entries('methods')}.")
    if manifest.variants["criteria"]:
        sentences.append(f"The number of clusters was chosen by {entries('criteria')}.")
    if (
        (summaries.design.has_truth | summaries.design.structured).any()
        and manifest.variants["scores"]
        and manifest.variants["methods"]
    ):
        sentences += _how_scored(summaries, entries("scores"))
    sentences += [each.methods_text() for each in answers(summaries)]
    if not manifest.target:
        sentences.append(
            "Monte Carlo standard errors (Morris, White and Crowther 2019) treat the conditions as "
            "fixed strata and the base data set as the unit."
        )
    if summaries.design.about_real_data:
        sentences.append(summaries.design.about_real_data)
    if manifest.variants["methods"] and not manifest.target:
        sentences.append(
            "Rankings use paired differences with 95% simultaneous (Šidák) intervals, on the "
            "conditions in which all apply."
        )
        sentences += _describe_failure_rules(summaries)
    if "rank_tests" in summaries.frames:
        sentences.append(
            "Mean ranks over the files were compared by Friedman's test and Nemenyi's critical "
            "difference at the 5% level (Demšar 2006)."
        )
    sentences.append(
        f"We used simstudy {libraries['simstudy']} with NumPy {libraries['numpy']}, SciPy "
        f"{libraries['scipy']} and scikit-learn {libraries['scikit-learn']}."
    )
    if "R" in libraries:
        packages = [f"{name[2:]} {v}" for name, v in libraries.items() if name.startswith("R-")]
        sentences.append(f"Code in R ran under {listed(['R ' + libraries['R'], *packages], None)}.")
    return " ".join(sentences)
