"""Which groups were given for which paths, as by `--group`."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from twofold.text.folding import composed


class Rule(NamedTuple):
    place: str = ""
    groups: tuple[str, ...] = ()


class GroupRules:
    """The nearest rule counts, whichever source it was given with. So indexing a parent opens nothing up."""

    def __init__(self, groups_by_place: Mapping[str, list[str]]) -> None:
        self._groups = {composed(place): tuple(groups) for place, groups in groups_by_place.items() if groups}

    def nearest(self, path: Path) -> Rule:
        places = (composed(str(place)) for place in (path, *path.parents) if self._groups)
        return next((Rule(place, self._groups[place]) for place in places if place in self._groups), Rule())

    def of_file(self, path: Path) -> Rule:
        """A link is as restricted as the file that it leads to."""
        linked = self.nearest(path.resolve()) if self._groups and path.is_symlink() else Rule()
        return linked if linked.groups else self.nearest(path)

    def within(self, folder: Path) -> list[Rule]:
        """The rules for the folder itself, and for all below it."""
        top = composed(str(folder))
        return [
            Rule(place, groups) for place, groups in sorted(self._groups.items()) if Path(place).is_relative_to(top)
        ]
