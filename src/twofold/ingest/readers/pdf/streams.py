"""Opens a PDF so that none of its streams is unpacked past the limits. pdfminer has none of its own."""

import io
import zlib
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from pdfminer import pdftypes
from pdfminer.lzw import LZWDecoder
from pdfminer.pdfdocument import PDFDocument, PDFEncryptionError
from pdfminer.pdfpage import PDFPage
from pdfminer.pdfparser import PDFParser
from pdfminer.pdftypes import PDFStream, resolve1

from twofold.errors import InvalidInput
from twofold.ingest.readers.limits import LARGEST_MARKUP, LARGEST_UNPACKED_PDF, MOST_PDF_PAGES, check_size

_SUBJECT = "unpacked, a part of it is"
_PIECE = 4096
_MOST_RUN_GROWTH = 64


def bounded_document(content: bytes) -> PDFDocument:
    """Objects and pages are decompressed up front, so that an oversized file is refused quickly. Images never are."""
    try:
        document = PDFDocument(_Parser(content))
    except PDFEncryptionError:
        raise InvalidInput("it is encrypted. Save a copy without a password") from None
    holders = {xref.get_pos(number)[0] for xref in document.xrefs for number in xref.get_objids()}
    for holder in filter(None, holders):
        _unpack(document.getobj(holder))
    for number, page in enumerate(PDFPage.create_pages(document), 1):
        if number > MOST_PDF_PAGES:
            raise InvalidInput(f"it has over {MOST_PDF_PAGES:,} pages. Split it")
        check_size(sum(_unpack(resolve1(stream)) for stream in page.contents), LARGEST_MARKUP, _SUBJECT)
    return document


def _unpack(stream: object) -> int:
    return len(stream.get_data()) if isinstance(stream, PDFStream) else 0


class _Parser(PDFParser):
    def __init__(self, content: bytes) -> None:
        super().__init__(io.BytesIO(content))
        self.unpacked = 0

    def push(self, *entries: Any) -> None:
        super().push(*((at, _Stream(one, self) if type(one) is PDFStream else one) for at, one in entries))


class _Stream(PDFStream):
    def __init__(self, stream: PDFStream, parser: _Parser) -> None:
        super().__init__(stream.attrs, stream.rawdata or b"", stream.decipher)
        self._parser = parser

    def decode(self) -> None:
        """One filter at a time, since each can multiply the size."""
        data = self.rawdata or b""
        if self.decipher:
            data = self.decipher(self.objid or 0, self.genno or 0, data, self.attrs)
        for name, parameters in self.get_filters():
            _check_growth(name, data)
            data = PDFStream({"Filter": name, "DecodeParms": parameters}, data).get_data()
        self._parser.unpacked += len(data)
        check_size(self._parser.unpacked, LARGEST_UNPACKED_PDF, "unpacked, it is")
        self.data, self.rawdata = data, None


def _check_growth(name: object, data: bytes) -> None:
    size = 0
    with suppress(zlib.error):  # pdfminer saves what it can of a damaged stream.
        for piece in _sizes(name, data):
            check_size(size := size + piece, LARGEST_MARKUP, _SUBJECT)


def _sizes(name: object, data: bytes) -> Iterable[int]:
    """The sizes of what a filter gives, piece by piece."""
    if name in pdftypes.LITERALS_FLATE_DECODE:
        unpacker = zlib.decompressobj()
        return (len(unpacker.decompress(data[start : start + _PIECE])) for start in range(0, len(data), _PIECE))
    if name in pdftypes.LITERALS_LZW_DECODE:
        return map(len, LZWDecoder(io.BytesIO(data)).run())
    return [len(data) * (_MOST_RUN_GROWTH if name in pdftypes.LITERALS_RUNLENGTH_DECODE else 1)]
