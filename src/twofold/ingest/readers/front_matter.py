"""Reads YAML or TOML front matter. A slip gives a warning, unless it leaves in doubt who may see the page."""

import re
import tomllib
from typing import Any, NamedTuple

from twofold.errors import InvalidInput
from twofold.ingest.readers.slips import FIELD_LINE, FieldInDoubt, access_key_in, read_with_slips
from twofold.ingest.readers.yaml_fields import TooManyValues, load_yaml

# A licence, a linter's comment or an MDX import may stand above it.
_OPENER = re.compile(
    r"""[\s\ufeff\u200b]*+
    (?P<above>(?:(?:<!--(?s:.*?)-->|\{/\*(?s:.*?)\*/\}|import[ ].*["'];?$)[\s\ufeff]*+)*+)
    (?P<rule>---++|\+\+\+)[ \t]*\n""",
    re.VERBOSE | re.M,
)
_YAML_CLOSER = re.compile(r"^(?:---+|\.\.\.)[ \t]*$", re.M)
_TOML_CLOSER = re.compile(r"^\+\+\+[ \t]*$", re.M)
_STARTS_WITH_KEY = re.compile(r"""\s*+(?:#.*+\n\s*+)*+["'{ ]*+[\w.$-]++["' ]*+[:=](?!//)""")
# An indented line, a list item, a TOML table, or the end of a list or mapping.
_CONTINUES_FIELDS = re.compile(r"[ \t]|- |\[[\w.\[\]]++$|[\]}]")
_LONGEST = 1_000_000


class BrokenFrontMatter(InvalidInput):
    """It is in doubt who may see a page, or whether it is published."""

    def __init__(self, cause: str, subject: str = "its front matter does not parse") -> None:
        super().__init__(f"{subject}: {cause}")

    @classmethod
    def in_doubt(cls, cause: str) -> "BrokenFrontMatter":
        return cls(cause, "its groups are in doubt")


class FrontMatter(NamedTuple):
    fields: dict[str, Any]
    # The page without its front matter.
    text: str
    # What the report should say about it, each a sentence without its full stop.
    warnings: list[str]


def split_front_matter(text: str) -> tuple[dict[str, Any], str]:
    """The front matter, and the text below it, for a caller that reports no warnings."""
    front = read_front_matter(text)
    return front.fields, front.text


def read_front_matter(text: str) -> FrontMatter:
    """Raises BrokenFrontMatter if a field that bears on access or publication cannot be read."""
    opener = _OPENER.match(text)
    if not opener:
        return FrontMatter({}, text, [])
    is_toml = opener["rule"] == "+++"
    closer = (_TOML_CLOSER if is_toml else _YAML_CLOSER).search(text, opener.end())
    block = text[opener.end() : closer.start() if closer else None]
    above = opener["above"].rstrip() + "\n\n" if opener["above"] else ""
    below = text[closer.end() :] if closer else ""
    cause = f"no closing {opener['rule']} line"
    try:
        if closer:
            try:
                return FrontMatter(_parse(block, is_toml), above + below.lstrip("\n"), [])
            except ValueError as error:
                cause = str(error)
        # A page may also open with a horizontal rule.
        starts_with_field = _STARTS_WITH_KEY.match(block) or (closer and FIELD_LINE.match(block))
        if not (is_toml or starts_with_field or _opens_with_access_field(block)):
            return FrontMatter({}, text, [])
        length = _length_of_fields(block, is_closed=bool(closer))
        if length > _LONGEST:
            raise BrokenFrontMatter("it is over 1 MB")
        if block[length:].strip():
            # The closing line is missing, so any that was found is a horizontal rule in the page's text.
            below = text[opener.end() + length :]
            _refuse_access_fields(block[length:])
        fields = read_with_slips(block[:length], is_toml)
    except FieldInDoubt as doubt:
        raise BrokenFrontMatter(f"{cause}, and {doubt}") from None
    except TooManyValues as error:
        raise BrokenFrontMatter(str(error)) from None
    except RecursionError:
        raise BrokenFrontMatter("it is nested too deeply") from None
    warning = f"its front matter does not parse ({cause}), so it was read one field at a time"
    return FrontMatter(fields, above + below.lstrip("\n") if fields else text, [warning])


def _parse(block: str, is_toml: bool) -> dict[str, Any]:
    if len(block) > _LONGEST:
        raise ValueError("it is over 1 MB")
    return tomllib.loads(block) if is_toml else load_yaml(block)


def _opens_with_access_field(block: str) -> bool:
    first_paragraph = block.strip().partition("\n\n")[0].partition("```")[0]
    return any(access_key_in(line) for line in first_paragraph.split("\n") if re.search("[:=：]", line))


def _length_of_fields(block: str, is_closed: bool) -> int:
    """How much of the block is fields. The rest is the page's text, which starts with a line that is no field.

    Before a closing line, such a line may instead be a wrapped value, unless it follows a blank line.
    """
    length = position = 0
    may_start_text = not is_closed
    for line in block.split("\n"):
        position += len(line) + 1
        if not line.strip():
            may_start_text = True
        elif not line.startswith("#"):  # This is a comment if a field follows, and otherwise a heading.
            if may_start_text and not (FIELD_LINE.match(line) or _CONTINUES_FIELDS.match(line)):
                return length
            length, may_start_text = position, not is_closed
        elif length and not is_closed:
            return length
    return len(block) if is_closed else length


def _refuse_access_fields(text: str) -> None:
    """Where the end of the front matter is unclear, a field in the text that follows may still belong to it."""
    for line in text.partition("```")[0].split("\n"):
        if (field := FIELD_LINE.match(line.lstrip())) and (key := access_key_in(field["key"] + ":")):
            raise FieldInDoubt(f"{key} may be one of its fields")
