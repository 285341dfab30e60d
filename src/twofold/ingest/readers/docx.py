"""Reads a Word document, by way of HTML."""

import io

import mammoth

from twofold.ingest.readers.docx_hidden import without_hidden_text
from twofold.ingest.readers.html_page import fragment_markdown
from twofold.ingest.readers.limits import LARGEST_MARKUP, check_office_file
from twofold.ingest.readers.markdown.stray_groups import refuse_typed_groups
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


def read_docx(page_id: str, content: bytes, charset: str | None) -> Page:
    check_office_file(content, LARGEST_MARKUP)
    converted = mammoth.convert_to_html(
        io.BytesIO(without_hidden_text(content)),
        style_map=_STYLES,
        include_embedded_style_map=False,
        external_file_access=False,
        convert_image=mammoth.images.img_element(lambda image: {}),  # Only its description is kept.
    )
    refuse_typed_groups(markdown := fragment_markdown(converted.value))
    return Page(page_id, markdown)
