"""Whether a study extends a stored one, and which blocks of work it adds."""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

from simstudy.store.manifest import Batch, Ids, Manifest, VariantRecord
from simstudy.store.precision import reasons_to_stop_sooner

Cell = frozenset[tuple[str, str]]


def parameter_changes(was: Mapping[str, Any], now: Mapping[str, Any]) -> str:
    changed = [name for name in {**was, **now} if was.get(name) != now.get(name)]
    if "path" in changed:
        return "the input file has changed"
    return ", ".join(f"{name} was {was.get(name)}, is {now.get(name)}" for name in changed)


def _how_variant_differs(section: str, old: VariantRecord, new: list[VariantRecord]) -> str:
    place = f"{section}.{old.name}"
    namesakes = [variant for variant in new if variant.name == old.name]
    if not namesakes:
        return f"{place} is stored, and is not in this study"
    return f"{place}: {parameter_changes(old.parameters, namesakes[0].parameters)}"


def differences_in_kind(stored: Manifest, wanted: Manifest) -> list[str]:
    """Those that leave no result of one study valid in the other."""
    found = []
    if stored.seed != wanted.seed:
        found.append(f"the seed was {stored.seed}, is {wanted.seed}")
    if stored.ks != wanted.ks:
        found.append(f"k was {stored.k_min}..{stored.k_max}, is {wanted.k_min}..{wanted.k_max}")
    if stored.timeout != wanted.timeout:
        found.append(f"the timeout was {stored.timeout}, is {wanted.timeout}")
    if stored.question != wanted.question:
        was, now = (each.question or "a plain grid" for each in (stored, wanted))
        found.append(f"it was {was}, is {now}")
    return found


def library_changes(stored: Manifest, wanted: Manifest) -> dict[str, str]:
    return {
        name: f"the library {name} was {version}, is {wanted.libraries[name]}"
        for name, version in stored.libraries.items()
        if wanted.libraries.get(name, version) != version
    }


def code_changes(stored: Manifest, wanted: Manifest) -> list[str]:
    found = []
    for name, sha256 in stored.plugins.items():
        if wanted.plugins.get(name) != sha256:
            change = "has changed" if name in wanted.plugins else "is not given"
            found.append(f"the plug-in {name} {change}")
    for name, sha256 in stored.modules.items():
        if (wanted.modules | wanted.plugins).get(name) != sha256:
            found.append(f"the module {name}, which a plug-in imports, has changed")
    for name, code in stored.given.items():
        if wanted.given.get(name) != code:
            found.append(f"{name} {'has changed' if name in wanted.given else 'is not given'}")
    return found


def list_file_changes(stored: Manifest, digests: Mapping[str, str]) -> list[str]:
    """Describe each of `stored.opened_files` that has another digest in `digests`."""
    return [
        f"the file {path}, which a plug-in reads, has changed"
        for path, digest in stored.opened_files.items()
        if digests.get(path, digest) != digest
    ]


def excluded_among(manifest: Manifest, names: Mapping[str, Mapping[str, str]]) -> set[Cell]:
    """The excluded cells among some variants, which `names` gives by section and id."""
    return {
        frozenset(cell)
        for block in manifest.excluded
        for cell in product(
            *([(s, names[s][i]) for i in ids if i in names[s]] for s, ids in block.items())
        )
    }


def differences(stored: Manifest, wanted: Manifest, replicates: int) -> list[str]:
    """Why `wanted` cannot share a folder with `stored`. Empty if it equals or extends it."""
    found = differences_in_kind(stored, wanted)
    if stored.keep != wanted.keep:
        found.append(f"`keep` was {stored.keep}, is {wanted.keep}")
    if wanted.target and stored.failures != wanted.failures:
        found.append("`failures` has changed, and the values that `solve` tries depend on it")
    both = {s: {i: i for i in set(ids) & set(wanted.ids()[s])} for s, ids in stored.ids().items()}
    if excluded_among(stored, both) != excluded_among(wanted, both):
        found.append("`exclude` has changed")
    if stored.replicates > replicates:
        found.append(f"{stored.replicates} replicates are stored, more than the {replicates} asked")
    if wanted.precision is not None and wanted.precision > (stored.precision or 0):
        found.append(f"the precision was {stored.precision}, is {wanted.precision}")
    for section, variants in stored.variants.items():
        ids = {variant.id for variant in wanted.variants[section]}
        gone = (variant for variant in variants if variant.id not in ids)
        found += [_how_variant_differs(section, old, wanted.variants[section]) for old in gone]
    found += code_changes(stored, wanted)
    found += list_file_changes(stored, wanted.opened_files)
    found += library_changes(stored, wanted).values()
    return found or [*reasons_to_stop_sooner(stored, wanted), *_additions(stored, wanted)]


def _additions(stored: Manifest, wanted: Manifest) -> Iterator[str]:
    """A search goes where its entries lead it, so with others it is another search."""
    for section, ids in wanted.ids().items() if wanted.target else ():
        if set(ids) - set(stored.ids()[section]):
            yield f"`{section}` has new entries or levels, and `solve` searches for all at once"


def add_variants(stored: Manifest, wanted: Manifest) -> None:
    """Give `wanted` the stored batches, and more that fill in its new variants."""
    wanted.batches, wanted.replicates = list(stored.batches), stored.replicates
    wanted.tables, wanted.tabulated = stored.tables, stored.tabulated
    wanted.machines, wanted.has_recovery = list(stored.machines), stored.has_recovery
    wanted.before_extension = stored.before_extension
    if stored.tables and (wanted.variants, wanted.factors) != (stored.variants, stored.factors):
        wanted.before_extension = stored.before_extension or stored
    wanted.in_reserve = stored.in_reserve
    wanted.opened_files = stored.opened_files
    done = Batch(variants=stored.ids(), first_replicate=0, replicates=stored.replicates)
    if stored.ranges:  # Only `explore` can gain variants, and its conditions share their points.
        done.points = stored.points(range(stored.replicates))[:, 0, 0].T.tolist()
    wanted.batches += done.filled_in(wanted.ids())


def work_per_replicate(ids: Ids) -> int:
    sizes = {section: len(each) for section, each in ids.items()}
    per_data_set = sizes["methods"] * (1 + sizes["criteria"] + sizes["scores"]) + sizes["tests"]
    return sizes["data"] * sizes["perturbations"] * per_data_set
