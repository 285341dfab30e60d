"""Reads a Jupyter notebook: its markdown and its code, and not their output."""

import json
import re
from collections.abc import Iterator
from typing import Any

from markdown_it import MarkdownIt

from twofold.errors import InvalidInput
from twofold.ingest.readers import writing
from twofold.ingest.readers.access import bears_on_access, take_groups
from twofold.ingest.readers.fields import key_of
from twofold.ingest.readers.front_matter import BrokenFrontMatter, read_front_matter
from twofold.ingest.readers.markdown.opening import check_opening
from twofold.ingest.readers.markdown.page import page_of, read_body, with_body_tags
from twofold.ingest.readers.markdown.visible import Part, parts_of
from twofold.ingest.readers.reading import Reading
from twofold.text.decoding import decode

# The rest of a notebook's metadata is the state of its kernel and editor.
_AUTHORED = {"title", "description", "keywords", "tags", "aliases", "lang", "url", "slug", "groups", "nosearch"}
# The tags of Jupyter Book and nbconvert, as `key_of` gives them.
_REMOVED = {"removecell", "removeinput"}
# The options of Quarto and nbdev, at the top of a code cell.
_OPTIONS = re.compile(r"\s*+(?:(?:#|//|--) ?\|.*+\n?)++")
_NOT_SHOWN = re.compile(r"\|\s*+(?:(?:include|echo)\s*+:\s*+false|hide)[ \t]*+$", re.I | re.M)
_BLOCKS = MarkdownIt("commonmark").disable("inline")


def read_notebook(page_id: str, content: bytes, charset: str | None) -> Reading:
    notebook = _parse(decode(content, charset))
    cells = [cell for cell in notebook["cells"] if _source(cell).strip()]
    settings = notebook.get("metadata") or {}
    reading = Reading()
    front: dict[str, Any] = {}
    if cells and cells[0].get("cell_type") != "code":
        front, rest, reading.warnings = read_front_matter(_source(cells[0]))
        cells[0] = cells[0] | {"source": rest}
    authored = {name: value for name, value in settings.items() if key_of(name) in _AUTHORED or bears_on_access(name)}
    # The state of widgets is output. Anywhere else, `groups` may have been meant.
    without_widgets = {name: value for name, value in settings.items() if name != "widgets"}
    named_groups = [take_groups(without_widgets), take_groups(front)]
    metadata = authored | front
    take_groups(metadata)
    if not any(named_groups) and any(take_groups(dict(cell.get("metadata") or {})) for cell in cells):
        raise BrokenFrontMatter.in_doubt("a cell has groups. Move them to the notebook's metadata")
    blocks: list[str] = []
    text_parts: list[Part] = []
    for cell in cells:
        if cell.get("cell_type") == "code":
            if not _is_removed(cell):
                blocks += _code(_source(cell), settings)
            continue
        # Each cell is read on its own, as Jupyter shows it, so that what one leaves open ends with it.
        parts = parts_of(_source(cell))
        text_parts += [*parts, Part("prose", "\n\n")]
        tags = with_body_tags({}, parts)
        named_groups.append(take_groups(tags))
        metadata = tags | metadata
        if cell.get("cell_type") == "markdown" and not _is_removed(cell):
            read = read_body(page_id, {}, _source(cell), parts)
            blocks.append(_closed(read.pages[0].text.strip("\n")))
            reading.warnings += [warning for warning in read.warnings if warning not in reading.warnings]
            reading.includes += read.includes
    if len({frozenset(groups) for groups in named_groups if groups}) > 1:
        raise BrokenFrontMatter.in_doubt("its metadata and its cells name different groups. Keep one")
    groups = next(filter(None, named_groups), ())
    if not groups:
        check_opening(text_parts)
    reading.pages = [page_of(page_id, metadata | {"groups": groups}, "\n\n".join(filter(str.strip, blocks)))]
    return reading


def _parse(text: str) -> dict[str, Any]:
    try:
        notebook = json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        cause = f"line {error.lineno} is not JSON. Save it again from Jupyter"
        has_groups = re.search(r"""groups\\?["' ]*+:""", text, re.I)
        raise (BrokenFrontMatter.in_doubt(cause) if has_groups else InvalidInput(cause)) from None
    if not isinstance(notebook, dict) or not isinstance(notebook.get("cells"), list):
        raise InvalidInput("it is no notebook of format 4. Save it again from Jupyter")
    return notebook


def _source(cell: dict[str, Any]) -> str:
    return re.sub(r"\r\n?", "\n", "".join(cell.get("source") or ""))


def _is_removed(cell: dict[str, Any]) -> bool:
    metadata = cell.get("metadata") or {}
    tags = metadata.get("tags") or []
    tags = [tags] if isinstance(tags, str) else tags
    return metadata.get("nbsphinx") == "hidden" or any(key_of(str(tag)) in _REMOVED for tag in tags)


def _code(source: str, settings: dict[str, Any]) -> Iterator[str]:
    options = found[0] if (found := _OPTIONS.match(source)) else ""
    if (code := source.removeprefix(options)).strip() and not _NOT_SHOWN.search(options):
        language = (settings.get("language_info") or {}).get("name") or (settings.get("kernelspec") or {}).get(
            "language"
        )
        yield writing.fence(code, re.sub(r"[^\w+#-]", "", str(language or "")).lower())


def _closed(markdown: str) -> str:
    """An open fence would turn the cells below inside out."""
    if "```" in markdown or "~~~" in markdown:
        last = _BLOCKS.parse(f"{markdown}\n\nend")[-1]
        return f"{markdown}\n{last.markup}" if last.type == "fence" else markdown
    return markdown
