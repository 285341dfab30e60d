"""Reads a Word document, by way of HTML."""

import io

import mammoth

from twofold.ingest.readers.html import fragment_markdown
from twofold.ingest.readers.limits import LARGEST_MARKUP, check_office_file
from twofold.records import Page

_STYLES = """
p[style-name='Title'] => h1:fresh
p[style-name^='toc '] => !
p[style-name^='Contents '] => !
p[style-name='Preformatted Text'] => pre:separator('\\n')
p[style-name='HTML Preformatted'] => pre:separator('\\n')
p[style-name='Source Code'] => pre:separator('\\n')
p[style-name='Code'] => pre:separator('\\n')
"""


def read_docx(page_id: str, content: bytes) -> Page:
    check_office_file(content, LARGEST_MARKUP)
    converted = mammoth.convert_to_html(
        io.BytesIO(content),
        style_map=_STYLES,
        include_embedded_style_map=False,
        external_file_access=False,
        convert_image=mammoth.images.img_element(lambda image: {}),  # Only its description is kept.
    )
    return Page(page_id, fragment_markdown(converted.value))
