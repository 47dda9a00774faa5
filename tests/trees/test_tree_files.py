"""FASTA, Newick, matrices and responses, as people save them."""

from pathlib import Path

import pytest
from support import build
from tree_support import from_file

from simstudy.core.errors import StudyError
from simstudy.core.values.dna import as_letters
from simstudy.reading.newick import read_newick

FASTA = ">a one\nACGT\nAC\n>b two\nACGTTC\n>c\nAC-TRC\n>d\nTCGTAA\n"
MATRIX = ",a,b,c,d\na,0,1.5,4,5\nb,1.5,0,3,6\nc,4,3,0,2\nd,5,6,2,0\n"
DISTANCES = [[0, 1.5, 4, 5], [1.5, 0, 3, 6], [4, 3, 0, 2], [5, 6, 2, 0]]
TABLE = "taxon,x,y\na,0.5,1\nb,1.5,3\nc,4.5,9\nd,2.5,2\n"
NEWICK = "((d:1,b:2):3,c:4,a:5);"


def read(text, tree=None, **values):
    Path("data.txt").write_text(text, encoding="utf-8", newline="")
    if tree is not None:
        Path("true.nwk").write_text(tree, encoding="utf-8", newline="")
        values["tree"] = "true.nwk"
    return from_file("data.txt", **values)


@pytest.mark.parametrize(
    "text",
    [
        FASTA,
        FASTA.lower(),
        FASTA.replace("T", "U"),
        FASTA.replace("\n", "\r\n"),
        FASTA.replace("\n", "\r"),
        FASTA.replace("\n", " \t\n\n  ").replace("CG", "C G"),
        FASTA.replace("-", "?"),
        "\ufeff; a comment\n" + FASTA,
    ],
)
def test_fasta_is_read(text):
    data = read(text).data
    assert data.names == ("a", "b", "c", "d")
    assert as_letters(data.sequences) == ["ACGTAC", "ACGTTC", "ACNTRC", "TCGTAA"]


def test_titles_name_the_records_when_first_words_do_not():
    text = ">Mus musculus\nAC\n>Mus spretus\nAT\n>Rattus rattus\nGT\n"
    drawn = read(text, "(Rattus_rattus:1,'Mus musculus':2,Mus_spretus:4);")
    assert drawn.data.names[1] == "Mus spretus"
    assert drawn.tree.path_lengths()[0].tolist() == [0, 6, 3]


def test_a_name_with_a_space_needs_no_quotes():
    drawn = read(">Mus_a\nAC\n>Rattus_a\nAT\n>c\nGT\n", "(Rattus a:1,Mus a:2,c:4);")
    assert drawn.tree.path_lengths()[0].tolist() == [0, 3, 6]


def test_saturated_pairs_are_noted():
    read(">a\nAAAA\n>b\nAAAC\n>c\nGGGG\n")
    assert "2 of the pairs differ too much" in build("data", "file", path="data.txt").notes()[0]


@pytest.mark.parametrize(
    "text",
    [
        MATRIX,
        MATRIX[1:],
        MATRIX.replace(",", ";").replace(".", ","),
        "a,b,c,d\n0,1.5,4,5\n1.5,0,3,6\n4,3,0,2\n5,6,2,0\n",
        "0 1.5 4 5\n1.5 0 3 6\n4 3 0 2\n5 6 2 0\n",
        "    4\na  0 1.5 4 5\nb  1.5 0 3 6\nc  4 3 0 2\nd  5 6 2 0\n",
        "name,d,b,c,a\na,5,1.5,4,0\nb,6,0,3,1.5\nc,2,3,0,4\nd,0,6,2,5\n",
        ",0,1,2,3\n0,0,1.5,4,5\n1,1.5,0,3,6\n2,4,3,0,2\n3,5,6,2,0\n",
        ",101,25,33,7\n101,0,1.5,4,5\n25,1.5,0,3,6\n33,4,3,0,2\n7,5,6,2,0\n",
        "0,1,2,3\n0,1.5,4,5\n1.5,0,3,6\n4,3,0,2\n5,6,2,0\n",
        "a,b,c,d\n0,1.5,4,5\n1.5,1e-16,3,6\n4,3,0,2\n5,6,2,0\n",
        "D,C,B,A,name,remark\n5,4,1.5,0,a,ok\n6,3,0,1.5,b,\n2,0,3,4,c,\n0,2,6,5,d,new\n",
        ",x-,x+,c,d\nx+,1.5,0,4,5\nx-,0,1.5,3,6\nc,3,4,0,2\nd,6,5,2,0\n",
        ",a,b,c,d\na,,,,\nb,1.5,,,\nc,4,3,,\nd,5,6,2,\n",
        ",a,b,c,d\na,0,1.5,4,5\nb,,0,3,6\nc,,,0,2\nd,,,,0\n",
        MATRIX.replace(",0", ",-"),
        ",X1,X2,X3,X4\n1,0,1.5,4,5\n2,1.5,0,3,6\n3,4,3,0,2\n4,5,6,2,0\n",
    ],
)
def test_a_matrix_is_read(text):
    data = read(text).data
    assert data.distances.tolist() == DISTANCES and not data.has_features


def test_a_first_row_that_counts_from_zero_may_be_distances():
    assert read("0,1,2,3\n1,0,1,2\n2,1,0,1\n3,2,1,0\n").data.distances[0].tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(
    "text",
    [
        "id,x1,x2,x3\n1,0.5,2,3\n2,1.5,7,1\n3,4,5,9\n",
        ">limit,x,y\n0.5,2,3\n1.5,7,1\n4,5,9\n",
        "# a note\nx,y,z\n0.5,2,3\n1.5,7,1\n4,5,9\n",
    ],
)
def test_a_square_table_is_still_a_table(text):
    assert read(text).data.features.tolist() == [[0.5, 2, 3], [1.5, 7, 1], [4, 5, 9]]


def test_a_matrix_may_have_labels_or_be_a_table_after_all():
    rows = zip(MATRIX.splitlines(), ["group", "x", "x", "y", "y"])
    drawn = read("\n".join(map(",".join, rows)), labels="group")
    assert drawn.labels.tolist() == [0, 0, 1, 1] and drawn.data.distances.tolist() == DISTANCES
    assert read(MATRIX, format="table").data.features.tolist() == DISTANCES


@pytest.mark.parametrize("text", [FASTA, MATRIX, TABLE])
@pytest.mark.parametrize(
    "tree",
    [
        NEWICK,
        "[&U] (\r\n ('d':1e0, b : 2)95:3,\r\n c:4[note], a:  5):0.0\r\n",
        '# by hand\n(("d":1.,b:[&rate=2, it\'s (so)]2)95/100:30.e-1,c:.4E+1,a:5)root;',
    ],
)
def test_a_true_tree_is_matched_by_name(text, tree):
    drawn = read(text, tree)
    assert drawn.has_truth and drawn.tree.path_lengths()[0].tolist() == [0, 10, 9, 9]


def test_a_column_of_numbers_can_name_the_objects():
    drawn = read("x,code\n0.5,40\n1.5,7\n2.5,13\n", "(7:1,13:2,40:4);", names="code")
    assert drawn.data.variables == ("x",) and drawn.tree.path_lengths()[0].tolist() == [0, 5, 6]


@pytest.mark.parametrize("values", [{}, {"columns": ["x"]}])
@pytest.mark.parametrize("responses", [[1, 3, 9, 2], [1, 2, 3, 4]])
def test_the_response_is_not_a_predictor(responses, values):
    text = "Y,x\n" + "".join(f"{y},{x}.5\n" for x, y in enumerate(responses))
    drawn = read(text, response="y", **values)
    assert drawn.has_truth and drawn.data.response.tolist() == responses
    assert drawn.data.variables == ("x",)


@pytest.mark.parametrize(
    ("text", "values", "message"),
    [
        (FASTA.replace("TCGTAA", "TCGTA"), {}, "record 'd' has 5 sites, but 'a' has 6"),
        (FASTA.replace("ACGTTC", "ACLTTC"), {}, "record 'b', site 3: 'L'"),
        (FASTA.replace("TCGTAA", "NN--NN"), {}, "record 'd' has no bases"),
        (FASTA.replace(">d", ">c"), {}, "2 records named 'c'"),
        (FASTA.replace(">d", ">"), {}, "record 4 has no name"),
        (FASTA, {"labels": "group"}, "`labels` does not apply"),
        (TABLE, {"format": "fasta"}, "no FASTA record"),
        (MATRIX.replace("c,4,", "c,7,"), {}, "line 2: from 'a' to 'c' is 4, but the other way"),
        (MATRIX.replace(",2", ",-2"), {}, "from 'c' to 'd' is -2, but .* cannot be negative"),
        (MATRIX.replace(",0", ",1"), {}, "from 'a' to 'a' is 1"),
        (MATRIX.replace("c,4,", "c,NA,"), {}, "line 4, column 'a': the value is missing"),
        (MATRIX.replace("\nd,", "\ne,"), {}, "line 5: no column is named 'e'"),
        (MATRIX.rpartition("d,5")[0], {}, "3 rows and 4 columns"),
        (FASTA, {"tree": NEWICK.replace("d:", "e:")}, "no leaf for 'd' of data.txt"),
        (FASTA, {"tree": NEWICK.replace("a:5", "a:5,e:1")}, "leaf 'e' that is not in data.txt"),
        (FASTA, {"tree": NEWICK.replace("d:", "b:")}, "2 leaves named 'b'"),
        (FASTA, {"tree": NEWICK.replace("d:", ":")}, "leaf number 1 has no name"),
        (FASTA, {"tree": NEWICK.replace("):3", ")")}, "begins with 'd' has no finite edge length"),
        (FASTA, {"tree": NEWICK[1:]}, "true.nwk is not a Newick tree"),
        (FASTA, {"tree": f"{NEWICK}\n{NEWICK}"}, "holds 2 trees"),
        (FASTA, {"tree": "hello"}, "holds no Newick tree"),
        (FASTA, {"tree": NEWICK.replace("):3", "):3:95")}, "':3:95' is not a name and a length"),
        (FASTA, {"tree": NEWICK.replace("):3", "):0.0.3")}, "':0.0.3' is not a name"),
        (FASTA, {"tree": NEWICK.replace("1,b", "1 b")}, "'d:1 b:2' is not a name"),
        (FASTA, {"tree": "((a,b)(c,d));"}, "expected a comma between"),
        (FASTA, {"tree": NEWICK.replace("c:4", "c:4,5")}, "'4,5' with a decimal point"),
        (FASTA[1:], {}, "'a one' stands before the first record"),
        ("3 4\na ACGT\nb ACGA\nc ACTT\n", {}, "in PHYLIP format"),
        ("#NEXUS\nbegin data;\n", {}, "in NEXUS format"),
        ("x,y,z\n1,.5,.2\n.5,1,.3\n.2,.3,1\n", {}, "dissimilarity to itself must be 0"),
        ("a,b,c,d\n0,1.5,4,5\n1.5,0,3,6\n4,3,0,2\n", {}, "3 rows and 4 columns"),
        (TABLE, {"response": "z"}, "no column 'z'"),
        (TABLE, {"response": "taxon"}, "line 2, column 'taxon': 'a' is not a number"),
        (TABLE, {"response": "y", "columns": ["x", "y"]}, "cannot also be"),
        (TABLE.replace(",9", ","), {"response": "y"}, "line 4, column 'y': the value is missing"),
    ],
)
def test_a_bad_file_is_refused_with_the_place(text, values, message):
    with pytest.raises(StudyError, match=message):
        read(text, **values)


@pytest.mark.parametrize(
    "text",
    [
        "((a:1,\n#1:2):3,\n#2:4,b:5);",
        "# it's (a note),\n((a:1,\n  #1:2\n):3,\n#2:4,b:5);\n# the end, (really)",
        "(a:1,\n#1:2):3,\n#2:4,b:5;",
        "((a:1,[a\n# comment]\n#1:2):3,'#2':4,b:5)\n#no semicolon, either",
    ],
)
def test_a_newick_line_that_starts_with_a_hash_is_a_comment_only_outside_the_tree(text):
    tree, names = read_newick(text, "true.nwk")
    expected, _ = read_newick("((a:1,x:2):3,y:4,b:5);", "true.nwk")
    assert names == ["a", "#1", "#2", "b"]
    assert tree.to_newick(names) == expected.to_newick(names)


def test_a_hash_comment_inside_a_newick_tree_is_refused():
    with pytest.raises(StudyError, match="'# old, d' is inside the tree"):
        read_newick("(a,b,\n# old, d\nc);", "true.nwk")
