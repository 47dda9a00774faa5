"""The arguments of analyze, predict and advise. Their values are checked by the analysis."""

import csv
import re
from argparse import Action, ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import Any

PURPOSES = {
    "analyze": "cluster, validate and describe your own data",
    "predict": "assign new rows to an analysis's clusters, as CSV on standard output",
    "advise": "simulate data like yours, to learn which method and criterion to trust",
}


def _names(text: str) -> list[str]:
    return [name.strip() for name in next(csv.reader([text], skipinitialspace=True), []) if name]


class _Marking(Action):
    """Columns, as in `a,b`; or one with its levels, as in `size=small,large`."""

    def __call__(self, parser: ArgumentParser, given: Namespace, text: Any, _: Any = None) -> None:
        found = re.fullmatch(r"""((?:"[^"]*"|[^="])+)=(.*)""", text, re.DOTALL)
        names = _names(found[1] if found else text)
        levels = _names(found[2]) if found else None
        setattr(given, self.dest, (getattr(given, self.dest) or {}) | dict.fromkeys(names, levels))


def _yes_or_no(text: str) -> bool:
    if text.lower() not in ("yes", "true", "no", "false"):
        raise ArgumentTypeError("must be yes or no")
    return text.lower() in ("yes", "true")


def _delimiter(text: str) -> str:
    return {"tab": "\t", "\\t": "\t", "space": " "}.get(text.lower(), text)


def _add_reading(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", type=Path, help="CSV, TSV, Excel, Parquet or ARFF")
    add = parser.add_argument_group("reading the file (found from it by default)").add_argument
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--delimiter", metavar="CHAR", type=_delimiter, help="a character, or tab")
    add("--decimal", metavar="MARK", help="the decimal mark: . or ,")
    add("--header", metavar="yes|no", type=_yes_or_no, help="whether a row names the columns")
    add("--missing", metavar="TEXT", action="append", help="another mark of a missing value")


def _add_clustering(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("columns").add_argument
    for option, purpose in {
        "--columns": "the variables; default: every column of measurements",
        "--exclude": "columns to leave out",
    }.items():
        add(option, metavar="A,B", type=_names, action="extend", help=purpose)
    for option, purpose in {
        "--categorical": "columns to use as categories; so is text that --columns names",
        "--ordered": "ordered categories; give words their order, as in size=small,large",
    }.items():
        add(option, metavar="A,B", action=_Marking, help=purpose)
    add("--id", metavar="NAME", help="the column that names the rows")
    add(
        "--show-ids",
        action="store_true",
        default=None,
        help="name rows in the report by their ids; default: by their line numbers",
    )
    add("--labels", metavar="NAME", help="known labels, to compare the clusters with")
    add = parser.add_argument_group("clustering").add_argument
    add("--scaling", metavar="NAME", help="range (default), z_score or none")
    add(
        "--metric",
        metavar="NAME",
        help="euclidean (default), manhattan, chebyshev, cosine, pearson, gower",
    )
    add(
        "--method",
        metavar="NAME",
        help="default: automatic; with a criterion, k_means or latent_class; "
        "under another metric, k_medoids",
    )
    add(
        "--criterion",
        metavar="NAME",
        help="what chooses k for another method; default: screened, "
        "or with categories as_automatic",
    )
    add("--k", "-k", metavar="N", type=int, help="the number of clusters")
    add("--max-k", metavar="N", type=int, help="the largest k; default: 10 for a criterion")
    add("--subsample", metavar="N", type=int, help="most rows in quadratic steps; default: 2000")
    add("--seed", metavar="N", type=int, help="default: 0")
    add("--plugin", metavar="FILE", dest="plugins", action="append", help="your own components")


def add_arguments(commands: dict[str, ArgumentParser]) -> None:
    predict, advise = commands["predict"], commands["advise"]
    predict.add_argument("folder", metavar="DIR", type=Path, help="the folder of an analysis")
    predict.add_argument("--out", metavar="FILE", type=Path, help="a new file to write instead")
    for name, kind in (("analyze", "analysis"), ("advise", "advice")):
        purpose = f"a new or empty folder; default: results/<file>-{kind}"
        commands[name].add_argument("--out", metavar="DIR", type=Path, help=purpose)
        _add_clustering(commands[name])
    advise.add_argument("--replicates", metavar="N", type=int, help="per generator; default: 30")
    advise.add_argument("--n", metavar="N", type=int, help="rows per data set; default: as yours")
    for name in PURPOSES:
        _add_reading(commands[name])
