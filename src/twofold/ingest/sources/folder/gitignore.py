"""What git would ignore in a folder."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pathspec import GitIgnoreSpec

from twofold.text.folding import composed


@dataclass(frozen=True)
class Ignored:
    """The .gitignore files that apply in a folder, outermost first."""

    rules: tuple[tuple[Path, GitIgnoreSpec], ...] = ()

    @classmethod
    def above(cls, top: Path) -> "Ignored":
        """The rules from the repository's root down. A folder that was asked for by name is read, even if ignored."""
        root = next((folder for folder in (top, *top.parents) if (folder / ".git").exists()), top)
        ignored = cls()
        for folder in reversed(top.parents):
            if folder.is_relative_to(root):
                ignored = ignored.entering(folder)
        return cls(tuple(rule for rule in ignored.rules if not cls((rule,)).covers(top, is_folder=True)))

    def entering(self, folder: Path) -> "Ignored":
        try:
            lines = (folder / ".gitignore").read_text(encoding="utf-8-sig", errors="replace").splitlines()
        except (FileNotFoundError, IsADirectoryError):
            return self
        spec = GitIgnoreSpec.from_lines([])
        for line in lines:
            with suppress(ValueError):  # git passes over a pattern that it cannot read.
                spec += GitIgnoreSpec.from_lines([composed(line)])
        return Ignored((*self.rules, (folder, spec)))

    def covers(self, path: Path, is_folder: bool = False) -> bool:
        for folder, spec in reversed(self.rules):
            verdict = spec.check_file(composed(path.relative_to(folder).as_posix()) + "/" * is_folder).include
            if verdict is not None:
                return verdict
        return False
