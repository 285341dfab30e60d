"""How large and how deep a file may be. docs/formats.md states these."""

import io
from zipfile import ZipFile

from twofold.errors import InvalidInput

LARGEST_FILE = 200_000_000
# A tree of elements takes many times the memory of its source.
LARGEST_MARKUP = 50_000_000
LARGEST_UNPACKED_PDF = 500_000_000
LARGEST_RST = 5_000_000
DEEPEST_HTML = 200
DEEPEST_JSON = 20
MOST_CELLS = 20_000_000
MOST_PDF_PAGES = 10_000
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"


def check_size(size: int, limit: int, subject: str = "it is") -> None:
    if size > limit:
        raise InvalidInput(f"{subject} over {limit // 1_000_000} MB. Split it")


def check_office_file(content: bytes, largest_text: int) -> None:
    """The sizes that an archive declares can be trusted, as zipfile never unpacks past them."""
    if content.startswith(_OLD_OFFICE):
        raise InvalidInput("it has a password, or is in an old Office format. Save it as DOCX or XLSX with no password")
    with ZipFile(io.BytesIO(content)) as archive:
        text_size = 0
        for part in archive.infolist():
            check_size(part.file_size, LARGEST_FILE, "unpacked, it is")
            with archive.open(part) as stream:
                opening = stream.read(4096).replace(b"\0", b"")
            if part.filename.endswith((".xml", ".rels")) or (opening.startswith(b"<?xml") and b"<svg" not in opening):
                check_size(text_size := text_size + part.file_size, largest_text, "unpacked, its text is")
                if b"<!ENTITY" in opening:
                    raise InvalidInput("it defines XML entities, which Office files never do. Save it again")
