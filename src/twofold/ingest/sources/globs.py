"""Picks paths by patterns in the style of .gitignore."""

from collections.abc import Callable, Sequence

from pathspec import GitIgnoreSpec

from twofold.errors import InvalidInput
from twofold.text.folding import composed


def selector(include: Sequence[str] | None, exclude: Sequence[str] | None) -> Callable[[str], bool]:
    """Tests a relative path. With no `include`, everything that is not excluded passes."""
    try:
        wanted, unwanted = (
            GitIgnoreSpec.from_lines(composed(pattern).removeprefix("./") for pattern in patterns or ())
            for patterns in (include, exclude)
        )
    except ValueError as error:
        raise InvalidInput(f"{error}. Write patterns as in .gitignore, such as guides/** or *.pdf.") from error
    return lambda path: (not include or wanted.match_file(composed(path))) and not unwanted.match_file(composed(path))
