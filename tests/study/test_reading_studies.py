from pathlib import Path

import pytest

from simstudy.core.errors import StudyError
from simstudy.core.files import InputFile
from simstudy.study import yaml_text
from simstudy.study.load import load_study
from simstudy.study.references import resolved

BASE = "data:\n  milligan: {n: 40}\nmethods:\n  ward:\n  k_means: {starts: 3}\n"


def load(text, *overrides, encoding="utf-8"):
    Path("study.yaml").write_bytes(text.encode(encoding))
    return load_study("study.yaml", overrides)


def names(study, section):
    return [variant.name for variant in study.variants[section]]


def component(study, section, label):
    return next(v.component for v in study.variants[section] if v.label == label)


def test_only_data_and_methods_are_required():
    study = load("data: [uniform]\nmethods: [ward]")
    assert (names(study, "perturbations"), names(study, "scores")) == (["none"], ["adjusted_rand"])


def test_vary_crosses_within_an_entry_and_named_levels_move_together():
    study = load(
        "methods: [ward]\ndata:\n  normal_mixture:\n    dimensions: 3\n    weights: [1, 2, 3]\n"
        "    vary:\n      n: [30, 60]\n"
        "      difficulty: {easy: {separation: 0.3}, hard: {separation: 0, dimensions: 8}}"
    )
    found = [
        (v.levels["difficulty"], v.component.n, v.component.dimensions)
        for v in study.variants["data"]
    ]
    assert found == [("easy", 30, 3), ("hard", 30, 8), ("easy", 60, 3), ("hard", 60, 8)]
    again = load(yaml_text.dump(study.as_plain(str)))
    assert [(v.name, v.key) for v in again.variants["data"]] == [
        (v.name, v.key) for v in study.variants["data"]
    ]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (BASE.replace("\n", "\r\n"), "utf-8-sig"),
        (BASE, "utf-16"),
        ("# café\n" + BASE, "cp1252"),
        (BASE.replace("ward:", "ward: \t"), "utf-8"),
        (BASE.replace("  ", "\u00a0\u00a0"), "utf-8"),
        (BASE.replace("40", "040").replace("3", "'3'"), "utf-8"),
        (BASE.replace("40", "4e1"), "utf-8"),
        (
            BASE.replace("data", "Data").replace("starts", "Starts").replace("k_means", "K-Means"),
            "utf-8",
        ),
        (
            "---\ndata: [{use: milligan, n: 40}]\nmethods: [ward, {k_means: {starts: 3}}]\n...\n",
            "utf-8",
        ),
    ],
)
def test_a_file_as_people_type_it_is_the_same_study(text, encoding):
    def keys(study):
        return [v.key for variants in study.variants.values() for v in variants]

    assert keys(load(text, encoding=encoding)) == keys(load(BASE))


def test_labels_that_look_like_other_things_stay_text():
    study = load(
        "data: [uniform]\nmethods:\n  no: {use: ward}\n  1e3: {use: single}\n  010: {use: average}"
    )
    assert names(load(yaml_text.dump(study.as_plain(str))), "methods") == ["no", "1e3", "010"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BASE + "replicats: 3", "unknown key 'replicats'. Did you mean 'replicates'"),
        (BASE.replace("ward", "wrad"), "methods.wrad: unknown method 'wrad'. Did you mean 'ward'"),
        (
            BASE.replace("starts", "strats"),
            "methods.k_means: unknown key 'strats'. Did you mean 'starts'",
        ),
        (BASE + "criteria: [adjusted_rand]", "'adjusted_rand' belongs under `scores`"),
        (BASE.replace("40", "-1"), r"data.milligan.n: must be greater than 0"),
        (BASE.replace("40", "true"), "'n' cannot be true"),
        (BASE.replace("40", "[40, 50]"), "write `vary"),
        (BASE.replace("n: 40", "n:40"), "space after the colon"),
        (BASE.replace("n: 40", "sizes: eqal"), "Did you mean 'equal'"),
        (BASE.replace("n: 40", "vary: {n: [40, 40.0]}"), "repeats"),
        (BASE.replace("n: 40", "n: 40, vary: {n: [1, 2]}"), "both fixed and varied"),
        (BASE.replace("n: 40", "vary: {n: []}"), "expected levels"),
        (BASE + "perturbations:\n  outliers: {fraction: .nan}", "outliers.fraction"),
        (BASE + "k: {min: 5, max: 2}", r"min \(5\) is above max"),
        (BASE + "  ward:", "line 6.*'ward' appears twice"),
        (BASE + "criteria: [gap", "line 6: broken YAML"),
        (BASE + "\tsingle:", "not tabs"),
        (BASE + "name: ../elsewhere", "cannot be a folder's name"),
        (BASE + "seed: ${oc.env:HOME}", "cannot call resolvers"),
        (BASE + "seed: ${${name}:HOME}", "cannot call resolvers"),
        (BASE + "seed: ${seed}", "seed: Recursive"),
        (BASE + "hydra: {searchpath: [pkg://this]}", "`hydra` key"),
        (BASE + "seed: !!python/object/apply:os.getpid []", "broken YAML"),
        (BASE + "defaults: [quickstrat]", "Did you mean 'quickstart'"),
        (BASE + "defaults: [{methods: linkage}]", "Did you mean 'linkages'"),
        (BASE + "  mine: {_target_: os.getpid}", "unknown method"),
        (BASE + "seed: &a [*a]", "limit of 50,000 values"),
        (
            "data: {d: {use: file, path: gone.csv}}\nmethods: [ward]",
            "data.d.path: gone.csv does not exist",
        ),
        ("data: [uniform]", "at least one entry under `methods`"),
        ("", "must be a mapping"),
    ],
)
def test_a_mistake_is_named_with_its_place(text, message):
    with pytest.raises(StudyError, match=message):
        load(text)


def test_huge_designs_are_refused_before_they_are_expanded():
    levels = list(range(1, 200))
    with pytest.raises(StudyError, match="limit of 10,000"):
        load(
            BASE.replace(
                "n: 40", f"vary: {{n: {levels}, clusters: {levels}, dimensions: {levels}}}"
            )
        )
    with pytest.raises(StudyError, match="limit of 10,000"):
        load(BASE, "data.milligan.n=range(1,1000000000)")
    aliases = "".join(f"a{i}: &a{i} [{f'*a{i - 1}, ' * 10}]\n" for i in range(1, 10))
    with pytest.raises(StudyError, match="limit of 50,000"):
        load("a0: &a0 1\n" + aliases)


def test_a_module_beside_the_study_is_not_imported(monkeypatch):
    Path("sneaky.py").write_text("open('ran', 'w')")
    monkeypatch.syspath_prepend(".")
    with pytest.raises(StudyError, match="--plugin"):
        load(BASE + "  mine: {use: sneaky.Method}")
    assert not Path("ran").exists()


def test_a_value_may_refer_to_another():
    assert load(BASE + "replicates: 9\nseed: ${replicates}", "replicates=4").header.seed == 4


def test_defaults_compose_studies_and_sets_and_the_file_has_the_last_word():
    Path("methods").mkdir()
    Path("methods/mine.yml").write_text(
        "\ufeffk_means: {starts: 7, algorithm: jancey}\nflexible: {beta: -0.5}"
    )
    study = load(
        "defaults: [_self_, quickstart, {override methods: [four_linkages, mine]}]\nseed: 5\n"
        "data: {milligan: {clusters: 3}}\nmethods: {k_means: {starts: 2}, flexible: }"
    )
    assert (study.header.name, study.header.seed, names(study, "data")) == (
        "study",
        5,
        ["milligan"],
    )
    assert names(study, "methods") == [
        "single",
        "complete",
        "average",
        "ward",
        "k_means",
        "flexible",
    ]
    assert component(study, "methods", "k_means").settings(defaults=False) == {
        "starts": 2,
        "algorithm": "jancey",
    }
    assert component(study, "methods", "flexible").beta == -0.5
    assert component(study, "data", "milligan").dimensions == 6


def test_an_included_file_cannot_read_the_environment():
    Path("base.yaml").write_text("description: ${oc.env:HOME}")
    with pytest.raises(StudyError, match="cannot call resolvers"):
        load(BASE + "defaults: [base]")


def test_composing_leaves_the_callers_hydra_alone():
    from hydra import compose, initialize

    with initialize(version_base="1.3"):
        assert len(load_study("milligan_1980").variants["methods"]) == 16
        assert compose(overrides=["+a=1"]).a == 1


@pytest.mark.parametrize(
    ("overrides", "section", "expected"),
    [
        (["methods=[k_means,single]"], "methods", ["k_means", "single"]),
        (["methods=single,ward"], "methods", ["single", "ward"]),
        (["methods=four_linkages", "~methods.single"], "methods", ["complete", "average", "ward"]),
        (["+methods=[single]"], "methods", ["ward", "k_means", "single"]),
        (["methods.mine={use:flexible,beta:0}"], "methods", ["ward", "k_means", "mine"]),
        (
            ["methods.k_means.starts=1,10"],
            "methods",
            ["ward", "k_means (starts=1)", "k_means (starts=10)"],
        ),
        (
            ["data.milligan.clusters=range(2,4)"],
            "data",
            ["milligan (clusters=2)", "milligan (clusters=3)"],
        ),
        (["data.milligan.n=30,50", "data.milligan.n=60"], "data", ["milligan"]),
        (
            ["perturbations.outliers.fraction=range(0.1,0.4,0.1)"],
            "perturbations",
            ["none", *(f"outliers (fraction=0.{i})" for i in (1, 2, 3))],
        ),
    ],
)
def test_overrides(overrides, section, expected):
    assert names(load(BASE, *overrides), section) == expected


def test_selecting_an_entry_keeps_its_parameters_and_a_valid_parameter_needs_no_plus():
    study = load(
        BASE,
        "methods=[k_means]",
        "methods.k_means.init=flexible",
        "methods.k_means.init.beta=0",
        "k.max=4",
    )
    chosen = component(study, "methods", "k_means")
    assert (chosen.starts, chosen.init.beta, study.ks) == (3, 0, range(1, 5))


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("methods.kmean.starts=1", "Did you mean 'k_means'"),
        ("~methods.single", "no entry 'single'"),
        ("seed=1,2", "only the parameters of an entry"),
        ("data.milligan.n=range(5,2)", "empty"),
        ("data.milligan.n=interval(1,2)", "list of values"),
        ("data.milligan.n=shuffle(10,20)", "list of values"),
        ("seed=${oc.env:HOME}", "cannot call resolvers"),
        ("replicates", "key=value"),
        ("data.milligan.n=range(1,5,0)", "step other than 0"),
        ("hydra.searchpath=[a]", "unknown key 'hydra'"),
    ],
)
def test_a_bad_override_is_named(override, message):
    with pytest.raises(StudyError, match=message):
        load(BASE, override)


def levels(study):
    return [variant.levels["correlation"] for variant in study.variants["data"]]


@pytest.mark.parametrize(
    ("sweep", "expected"),
    [
        ("range(-0.3,0,0.1)", [-0.3, -0.2, -0.1]),
        ("range(-0.3,0.1,0.1)", [-0.3, -0.2, -0.1, 0]),
        ("sort(range(0.9,0,-0.4))", [0.1, 0.5, 0.9]),
        ("sort(range(0.1,0.9,0.3),reverse=true)", [0.7, 0.4, 0.1]),
    ],
)
def test_a_range_has_exactly_its_decimal_levels(sweep, expected):
    study = "data: [correlated_normal]\nmethods: [ward]"
    assert levels(load(study, f"data.correlated_normal.correlation={sweep}")) == expected


def test_a_sorted_range_of_whole_numbers_keeps_its_values():
    study = load(BASE, "methods.k_means.starts=sort(range(10,1,-4))")
    assert [v.component.starts for v in study.variants["methods"][1:]] == [2, 6, 10]


def test_a_mapping_merges_as_in_hydra():
    study = load(BASE + "k: {min: 2, max: 9}", "k={max:6}", "methods.k_means={algorithm:hartigan}")
    assert (study.ks, component(study, "methods", "k_means").starts) == (range(2, 7), 3)


def test_a_mapping_that_names_a_component_replaces_the_one_there():
    text = BASE + "  mixture_em: {init: {use: k_means, starts: 2}}"
    study = load(text, "methods.mixture_em.init={ward:null}")
    assert component(study, "methods", "mixture_em").init.use == "ward"


def test_a_deletion_with_a_value_needs_that_value():
    text = BASE + "replicates: 7"
    with pytest.raises(StudyError, match="'replicates' is 7, so it is not removed"):
        load(text, "~replicates=5")
    assert load(text, "~replicates=7").header == load(BASE).header


def test_a_reference_follows_an_override_and_refuses_a_sweep():
    text = "data:\n  milligan: {n: 40}\n  uniform: {n: '${data.milligan.n}'}\nmethods: [ward]"
    assert component(load(text, "data.milligan.n=60"), "data", "uniform").n == 60
    with pytest.raises(StudyError, match="is not varied"):
        load(text, "data.milligan.n=30,60")


@pytest.mark.parametrize("label", ["2means", "v1.2", "sklearn.cluster.KMeans", "far [20%]"])
def test_any_label_can_be_overridden(label):
    text = BASE + f"  '{label}': {{use: sklearn.cluster.KMeans}}"
    study = load(text, f"methods.{label}.n_init=8")
    assert component(study, "methods", label).changed == {"n_init": 8}
    assert names(load(text, f"~methods.{label}"), "methods") == ["ward", "k_means"]


def test_a_description_may_be_left_empty():
    assert load("description:\ndata: [milligan]\nmethods: [ward]").header.description == ""


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
)
@pytest.mark.parametrize(
    "text", ["Café", "a,b\n1.5,–2.5", "Größe;µ\n1;2", "<meta charset=koi8-r>é"]
)
def test_text_is_read_as_it_was_saved(text, encoding):
    assert InputFile(Path("file"), text.encode(encoding)).text() == text


@pytest.mark.parametrize("reference", ["${.delta}", "${..delta}", "${...delta}", "${entry.delta}"])
def test_a_relative_reference_in_a_list_starts_at_the_nearest_mapping(reference):
    entry = {"delta": 3, "means": [[0, 1], [reference, "${.0}"]]}
    assert resolved({"entry": entry})["entry"]["means"] == [[0, 1], [3, 3]]


def test_a_broken_reference_in_a_list_is_reported_with_its_path():
    with pytest.raises(StudyError, match=r"entry\.means\.1: .*detla' not found"):
        resolved({"entry": {"delta": 3, "means": [0, "${.detla}"]}})
