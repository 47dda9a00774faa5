"""Which variants of two studies correspond, and how the two designs differ."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator

from simstudy.core.wording import listed
from simstudy.store import extension
from simstudy.store.manifest import Manifest, VariantRecord

Pairs = list[tuple[int, int]]
"""Positions in the first study and in the second."""


def _pairs(section: str, first: list[VariantRecord], second: list[VariantRecord]) -> Pairs:
    def namesake(variant: VariantRecord) -> Hashable:
        # Another score under the old name has another scale.
        return variant.name, section == "scores" and variant.parameters["use"]

    likenesses: list[Callable[[VariantRecord], Hashable]] = [
        lambda variant: (variant.name, variant.key),
        lambda variant: variant.key,
        namesake,
    ]
    found: dict[int, int] = {}
    for likeness in likenesses:
        free = defaultdict[Hashable, deque[int]](deque)
        for j in sorted(set(range(len(second))) - set(found.values())):
            free[likeness(second[j])].append(j)
        for i, variant in enumerate(first):
            if i not in found and (alike := free[likeness(variant)]):
                found[i] = alike.popleft()
    return sorted(
        (i, j) for i, j in found.items() if first[i].larger_is_better == second[j].larger_is_better
    )


def _changes(old: VariantRecord, new: VariantRecord) -> str:
    was, now = old.parameters, new.parameters
    if old.key == new.key:
        # A parameter that only one version knows is at a default that changes nothing.
        was, now = ({n: each[n] for n in was if n in now} for each in (was, now))
    edited = old.code and new.code and old.code != new.code
    changes = [extension.parameter_changes(was, now), "its code has changed" if edited else ""]
    return ", ".join(filter(None, changes))


class Matching:
    """Variants correspond if they have the same content, or else the same name."""

    def __init__(self, first: Manifest, second: Manifest) -> None:
        self.manifests = first, second
        self.pairs = {s: _pairs(s, own, second.variants[s]) for s, own in first.variants.items()}

    def positions(self, section: str, side: int) -> list[int]:
        return [pair[side] for pair in self.pairs[section]]

    def records(self, section: str) -> list[tuple[VariantRecord, VariantRecord]]:
        first, second = (manifest.variants[section] for manifest in self.manifests)
        return [(first[i], second[j]) for i, j in self.pairs[section]]

    def _named(self, section: str, side: int, variants: Iterable[VariantRecord]) -> list[str]:
        """An entry stands for its variants if all of them are meant."""
        variants = list(variants)
        meant = Counter(variant.label for variant in variants)
        sizes = Counter(variant.label for variant in self.manifests[side].variants[section])
        names = (v.label if meant[v.label] == sizes[v.label] else v.name for v in variants)
        return [f"{section}.{name}" for name in dict.fromkeys(names)]

    def unmatched(self, side: int) -> list[str]:
        names = []
        for section, variants in self.manifests[side].variants.items():
            alone = sorted(set(range(len(variants))) - set(self.positions(section, side)))
            names += self._named(section, side, (variants[i] for i in alone))
        return names

    def changed(self, section: str) -> list[str]:
        return self._named(section, 0, (a for a, b in self.records(section) if _changes(a, b)))

    def _of_variants(self, section: str) -> Iterator[str]:
        alike, renamed = defaultdict(list), defaultdict(list)
        for old, new in self.records(section):
            if change := _changes(old, new):
                alike[change].append(old)
            if old.name != new.name:
                renamed[old.label, new.label].append((old, new))
        for pairs in renamed.values():
            was, now = (listed(self._named(section, i, (p[i] for p in pairs))) for i in (0, 1))
            if was == now:
                was, now = (listed([f"{section}.{p[i].name}" for p in pairs]) for i in (0, 1))
            yield f"renamed: {was} to {now}"
        for change, variants in alike.items():
            yield f"{listed(self._named(section, 0, variants))}: {change}"

    def _exclusions(self, side: int) -> set[extension.Cell]:
        names = {s: {pair[side].id: pair[0].id for pair in self.records(s)} for s in self.pairs}
        return extension.excluded_among(self.manifests[side], names)

    def differences(self) -> list[str]:
        """As changes from the first study to the second."""
        first, second = self.manifests
        found = extension.differences_in_kind(first, second)
        for name in ("replicates", "precision", "keep"):
            if (was := getattr(first, name)) != (now := getattr(second, name)):
                found.append(f"`{name}` was {was}, is {now}")
        if self._exclusions(0) != self._exclusions(1):
            found.append("`exclude` has changed")
        for side, verb in enumerate(("removed", "added")):
            if names := self.unmatched(side):
                found.append(f"{verb}: {listed(names, most=20)}")
        found += [line for section in self.pairs for line in self._of_variants(section)]
        found += extension.code_changes(first, second)
        found += extension.list_file_changes(first, second.opened_files)
        new_code = (second.plugins | second.given).keys() - (first.plugins | first.given).keys()
        found += [f"the plug-in {name} is new" for name in sorted(new_code)]
        found += extension.library_changes(first, second).values()
        for name in ("python", "system", "cpu", "blas"):
            was, now = (
                listed(sorted({each[name] for each in manifest.machines if name in each}))
                for manifest in self.manifests
            )
            if was and now and was != now:
                found.append(f"the {name} was {was}, is {now}")
        return found
