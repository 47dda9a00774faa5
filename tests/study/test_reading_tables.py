from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from support import build, rng, sample

from simstudy.core.errors import StudyError
from simstudy.core.files import InputFile
from simstudy.reading import copies
from simstudy.reading.grid import frame_grid, read_grid
from simstudy.reading.table import read_table
from simstudy.study.load import load_study

CLEAN = "größe,mass,kind\n1.5,1200.25,a\n-2,3,b\n0.125,4.5,a\n7,0.5,c\n2.25,8,b\n"
FEATURES = [[1.5, 1200.25], [-2, 3], [0.125, 4.5], [7, 0.5], [2.25, 8]]
HEADER, *ROWS = CLEAN.splitlines()
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


def read(text, encoding="utf-8", **options):
    Path("t.csv").write_bytes(text.encode(encoding))
    return build("data", "file", path="t.csv", **options)


def numbered(heading, start=1, delimiter=","):
    return "\n".join(
        [heading + HEADER, *(f"{i}{delimiter}{row}" for i, row in enumerate(ROWS, start))]
    )


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN.replace("\n", "\r\n"), "utf-8-sig"),
        (CLEAN.replace("\n", "\r"), "cp1252"),
        (CLEAN.replace(",", "\t"), "utf-16"),
        *(
            (text, "utf-8")
            for text in [
                CLEAN,
                SEMICOLONS,
                "sep=;\n" + SEMICOLONS.replace("1200", "1.200"),
                CLEAN.replace("1200.25", '"1,200.25"').replace("-2", "−2"),
                CLEAN.replace(",", " , "),
                CLEAN.replace(",", "   "),
                CLEAN.replace("\n", ",\n\n,,,\n"),
                CLEAN.replace("kind", "Kind"),
                "Measurements, spring 2024\n\n" + CLEAN,
                "Measurements,,\n,,\n" + CLEAN,
                "# exported\n" + CLEAN,
                numbered('"",'),
                numbered(""),
                numbered("Sample ID,", 101),
                numbered("case,", 0),
                numbered("Customer number,", 70001),
                "\n".join([HEADER, "cm,(g),", *ROWS]),
                "\n".join([HEADER, "-,-,", *ROWS]),
                CLEAN + "\nSource: the archive\n",
                f"```csv\n{CLEAN}```\n",
            ]
        ),
    ],
)
def test_a_table_as_people_save_it_is_the_same_table(text, encoding):
    drawn = read(text, encoding, labels="kind").generate(rng())
    assert drawn.data.features.tolist() == FEATURES
    assert drawn.labels.tolist() == [0, 1, 0, 2, 1]


def test_no_header_loses_no_row_and_what_is_set_aside_is_named():
    component = read("\n".join(ROWS))
    assert component.generate(rng()).data.features.tolist() == FEATURES
    assert component.generate(rng()).labels is None
    assert "t.csv: column 'column_3' is text and is set aside" in component.notes()


def test_columns_are_chosen_by_name_and_minus_one_marks_an_outlier():
    drawn = read(
        CLEAN.replace(",c", ",-1"), columns=["mass"], labels="kind", minus_one="outlier"
    ).generate(rng())
    assert (drawn.data.features.shape, drawn.true_k, drawn.outliers) == ((5, 1), 2, 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("4.5", "inf"), "line 4, column 'mass': 'inf' is not finite"),
        (CLEAN.replace("4.5", "4.5kg"), "line 4, column 'mass': '4.5kg' is not a number"),
        (CLEAN.replace("4.5", "4,5"), "line 4: found 4 cells"),
        (CLEAN.replace("4.5", '"4,5"'), "mixes decimal points"),
        (CLEAN.replace(",c", ","), "line 5, column 'kind': the label is missing"),
        (CLEAN.replace(",c", ",A"), "differ only in case"),
        (CLEAN.replace("kind", "kinds"), "Did you mean 'kinds'"),
        (CLEAN + "8.875,1216.25,Total", "summary row"),
        ("x;kind\n1,234;a\n2,500;b\n", "decimals or thousands"),
        ("x,kind\n5%,a\n7%,b\n", "'5%' is not a number"),
        ("kind,1990,2000\na,1.5,2\nb,3,4\n", "header: true"),
        ("x\n1,5\n2,25\n", "one number or two columns"),
        (CLEAN.replace("1.5,1200.25", "n.d.,n.d."), "line 2, column 'größe': 'n.d.' is not"),
        (CLEAN.replace("3,b", '3,"b'), "quotation mark after line 2 is not closed"),
        (HEADER, "no rows of data"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(text, message):
    with pytest.raises(StudyError, match=message):
        read(text, labels="kind")


def test_options_settle_what_is_ambiguous():
    def first_row(text, **options):
        return read(text, **options).generate(rng()).data.features[0].tolist()

    assert first_row("x;y\n1,234;1\n2,500;2\n", decimal=",") == [1.234, 1]
    assert first_row("1990,2000\n1.5,2\n3,4\n", header=True) == [1.5, 2]
    assert first_row("1990,2000\n1.5,2\n3,4\n", header=False) == [1990, 2000]
    assert first_row("x\n1,5\n2,25\n", delimiter=";") == [1.5]


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save("t.xlsx")
    return InputFile.read(Path("t.xlsx"), 10**6)


CELLS = [HEADER.split(","), *([*row, kind] for row, kind in zip(FEATURES, "abacb"))]


def test_a_workbook_and_a_parquet_file_are_the_same_table():
    workbook(About=[["Measured in spring"], ["by hand"]], Data=[["Title"], [], *CELLS])
    frame = pd.DataFrame(CELLS[1:], [40, 7, 19, 3, 88], CELLS[0]).astype({"größe": "float32"})
    frame.rename_axis("animal").to_parquet("t.parquet")
    for path in ("t.xlsx", "t.parquet"):
        drawn = build("data", "file", path=path, labels="kind").generate(rng())
        assert drawn.data.features.tolist() == FEATURES
        assert drawn.labels.tolist() == [0, 1, 0, 2, 1]


def test_a_decimal_mark_applies_to_a_workbooks_text_and_not_to_its_numbers():
    grid = read_grid(workbook(Data=[["x", "y"], [1.234, "1.234,5"], [2.5, "7,25"]]))
    for decimal in (None, ","):
        assert read_table(grid, decimal=decimal).features.tolist() == [[1.234, 1234.5], [2.5, 7.25]]


def test_what_is_wrong_or_ambiguous_in_a_workbook_is_named():
    file = workbook(Spring=CELLS, Fall=[*CELLS[:3], ["#DIV/0!", 1, "a"], *CELLS[3:]])
    with pytest.raises(StudyError, match="sheets 'Spring', 'Fall'"):
        read_grid(file)
    with pytest.raises(StudyError, match="Did you mean 'Spring'"):
        read_grid(file, sheet="Sprung")
    with pytest.raises(StudyError, match="row 4, column 'größe': '#DIV/0!' is not a number"):
        read_table(read_grid(file, sheet="Fall"))
    assert read_table(read_grid(file, sheet="Spring")).features.tolist() == FEATURES


@pytest.mark.parametrize("start", [b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1\x15"])
def test_a_truncated_binary_file_is_one_error(start):
    with pytest.raises(StudyError, match="cannot be read as"):
        read_grid(InputFile(Path("t"), start + bytes(40)))


def test_a_table_past_the_limit_is_refused_before_it_is_parsed():
    with pytest.raises(StudyError, match="limit of 20,000,000 cells"):
        read_grid(InputFile(Path("t.csv"), b"1,2,3\n" * 10_000_001))


SCATTERED = [907, 13, 455, 72, 618, 240, 99, 731, 386, 524, 151, 860]


@pytest.mark.parametrize(
    ("name", "values", "kept"),
    [
        ("x", rng().permutation(12) + 1, False),
        ("x", [f"{i}.0" for i in range(12)], False),
        ("x", [f"{i:05}" for i in SCATTERED], False),
        ("customerid", SCATTERED, False),
        ("id", [*SCATTERED[:11], ""], False),
        ("id", [*SCATTERED[:11], "7b"], False),
        ("cluster", [1, 2, 3] * 4, False),
        ("date", [45000 + i for i in SCATTERED], False),
        ("user_id", [-1, *SCATTERED[1:]], False),
        ("NO", [3, 5, 3, 8] * 3, True),
        ("x", SCATTERED, True),
        ("x", sorted(SCATTERED), True),
        ("lipid", [3, 5, 3, 8] * 3, True),
        ("lipid", SCATTERED, True),
        ("uric_acid", SCATTERED, True),
        ("index", [i / 7 for i in SCATTERED], True),
    ],
)
def test_ids_are_set_aside_by_name_and_measurements_are_kept(name, values, kept):
    component = read("\n".join([f"{name},y", *(f"{v},{i}.5" for i, v in enumerate(values))]))
    assert component.generate(rng()).data.features.shape == (12, 1 + kept)
    assert any(f"column '{name}'" in note for note in component.notes()) != kept


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("age", [21, 22, 24, 25, 28, 29, 30, 33, 35, 36, 39, 42]),
        ("subject", [1, 2, 3] * 4),
        ("No.", SCATTERED),
    ],
)
def test_what_could_be_an_id_or_a_measurement_must_be_settled(name, values):
    text = "\n".join([f"{name},y", *(f"{v},{i}.5" for i, v in enumerate(values))])
    with pytest.raises(StudyError, match=f"'{name}' could be an id.*`exclude`.*`columns`"):
        read(text)
    assert read(text, exclude=[name]).generate(rng()).data.variables == ("y",)
    assert read(text, columns=[name, "y"]).generate(rng()).data.features[:, 0].tolist() == values


def test_a_study_names_the_sheet_of_a_workbook():
    with pd.ExcelWriter("book.xlsx") as book:
        for sheet, rows in (("first", 9), ("second", 12)):
            table = pd.DataFrame(rng().normal(size=(rows, 2)), columns=["a", "b"])
            table.to_excel(book, sheet_name=sheet, index=False)
    assert sample("file", path="book.xlsx", sheet="second").data.n == 12


def test_a_first_object_without_measurements_is_not_the_header():
    text = "name,group,site,x,y\np1,A,s1,,\n" + "".join(
        f"p{i},B,s2,{i}.5,0.{i}\n" for i in range(2, 7)
    )
    data = read(text).generate(rng()).data
    assert data.variables == ("x", "y")
    assert pd.isna(data.values).all(axis=1).tolist() == [True] + [False] * 5


@pytest.mark.parametrize(
    "tail", [["Mean", "SD"], ["Min", "Max"], ["Total"], ["count", "mean", "std"]]
)
def test_summary_rows_are_not_objects(tail):
    with pytest.raises(StudyError, match=f"line 7, .*'{tail[0]}' looks like a summary row"):
        read(CLEAN + "".join(f"1.5,2.5,{word}\n" for word in tail))
    assert read(CLEAN + "1.5,2.5,Max\n").generate(rng()).data.n == 6


def test_a_header_of_times_is_not_taken_for_an_object():
    text = "gene,0,2,4,8,24\n" + "".join(f"g{i},1.{i},2.5,0.{i},3.1,{i}.2\n" for i in range(1, 9))
    with pytest.raises(StudyError, match="could be the header"):
        read(text)
    assert read(text, header=True).generate(rng()).data.n == 8


def test_the_label_minus_one_must_be_explained():
    text = CLEAN.replace(",a", ",-1").replace(",b", ",1").replace(",c", ",0")
    with pytest.raises(StudyError, match="minus_one"):
        read(text, labels="kind")
    for meaning, expected in {"cluster": (3, 0), "outlier": (2, 2)}.items():
        drawn = read(text, labels="kind", minus_one=meaning).generate(rng())
        assert (drawn.true_k, drawn.outliers) == expected


def test_a_frames_numbers_are_never_made_text(monkeypatch):
    frame = pd.DataFrame(rng().normal(size=(12, 2)), columns=["a", "b"])
    monkeypatch.setattr("simstudy.reading.typed._as_cells", None)
    assert read_table(frame_grid(frame)).features.tolist() == frame.to_numpy().tolist()


@pytest.mark.parametrize("width", range(2, 8))
@pytest.mark.parametrize("title", ["", "2024\n"])
def test_first_rows_with_gaps_are_data(width, title):
    names = [f"v{j}" for j in range(width)]
    for present in range(1, width):
        sparse = ",".join([""] * (width - present) + ["7.5"] * present)
        text = "\n".join([",".join(names), sparse, sparse, *[",".join(["1.5"] * width)] * 4])
        Path("t.csv").write_text(title + text)
        grid = read_grid(InputFile(Path("t.csv"), Path("t.csv").read_bytes()))
        assert (grid.names, len(grid.lines)) == (names, 6)


def write_labeled_table(labels):
    rows = (f"{i * i % 7}.5,{i * 3 % 5}.25,{label}" for i, label in enumerate(labels))
    return "\n".join(["x,y,kind", *rows])


@pytest.mark.parametrize("label", ["noise", "Noise", "outlier"])
def test_a_label_that_may_mark_noise_must_be_explained(label):
    text = write_labeled_table(["a", label, "b", "a", label])
    with pytest.raises(StudyError, match=f"`noise_label: {label}`"):
        read(text, labels="kind")
    as_noise = read(text, labels="kind", noise_label=label.lower()).generate(rng())
    assert (as_noise.labels.tolist(), as_noise.true_k) == ([0, -1, 1, 0, -1], 2)
    as_class = read(text, labels="kind", noise_label=[]).generate(rng())
    assert (as_class.true_k, as_class.outliers) == (3, 0)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"noise_label": 0, "minus_one": "cluster"}, [1, -1, 0, 2, 1]),
        ({"noise_label": 0, "minus_one": "outlier"}, [0, -1, -1, 1, 0]),
        ({"noise_label": [0, -1]}, [0, -1, -1, 1, 0]),
    ],
)
def test_noise_label_combines_with_minus_one_in_the_file_and_its_copy(options, expected):
    source = read(write_labeled_table([1, 0, -1, 2, 1]), labels="kind", **options)
    assert source.generate(rng()).labels.tolist() == expected
    ((file, key, table),) = source.tables_to_keep()
    copy = read(copies.written(file, {key: table}).decode(), labels="kind", **options)
    assert copy.generate(rng()).labels.tolist() == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": "kind", "noise_label": "nois"}, "no such label. Did you mean 'noise'"),
        ({"labels": "kind", "noise_label": ["a", "noise"]}, "leaves no object"),
        ({"noise_label": "noise"}, "`labels` names no column"),
    ],
)
def test_an_unusable_noise_label_is_refused(options, message):
    with pytest.raises(StudyError, match=message):
        read(write_labeled_table(["a", "noise", "a", "a"]), **options)


def test_noise_label_applies_to_a_matrix_and_to_the_files_of_a_collection_that_have_it():
    matrix = ",p,q,r,kind\np,0,1,4,a\nq,1,0,3,noise\nr,4,3,0,b"
    drawn = read(matrix, labels="kind", noise_label="noise").generate(rng())
    assert drawn.labels.tolist() == [0, -1, 1]
    for name, labels in {"clean": "aabb", "noisy": ["a", "noise", "b", "b"]}.items():
        Path(f"set_{name}.csv").write_text(write_labeled_table(labels))
    entry = {"path": "set_*.csv", "labels": "kind", "noise_label": "noise"}
    study = {"k": {"max": 2}, "data": {"collection": entry}, "methods": ["ward"]}
    samples = [v.component.generate(rng()) for v in load_study(study).variants["data"]]
    assert [(each.true_k, each.outliers) for each in samples] == [(2, 0), (2, 1)]
    entry["noise_label"] = "nois"
    with pytest.raises(StudyError, match=r"set_noisy\.csv has the label 'noise'"):
        load_study(study)
