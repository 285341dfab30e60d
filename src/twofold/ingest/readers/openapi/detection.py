"""Distinguishes an OpenAPI file from other YAML and JSON without parsing it."""

import re

from twofold.errors import InvalidInput
from twofold.text.decoding import decode

YAML_SUFFIXES = (".yaml", ".yml")
OPENAPI_SUFFIXES = (".json", *YAML_SUFFIXES)
_JSON_VERSION = re.compile(r'"(?:openapi|swagger)"\s*+:\s*+"?[23]')
_YAML_VERSION = re.compile(r"""^( *+)["']?(?:openapi|swagger)["']?[ \t]*+:\s*+["']?[23]""", re.M)
# The first line that is no comment, directive or start of a document.
_FIRST_LINE = re.compile(r"^( *+)(?!---)[^\s#%]", re.M)


def looks_like_openapi(content: bytes) -> bool:
    """Whether the content names a version of OpenAPI. In YAML, that must be at the top level."""
    # Dropping the NULs lets this quick test see UTF-16 too.
    plain = content.replace(b"\0", b"")
    if b"openapi" not in plain and b"swagger" not in plain:
        return False
    try:
        text = decode(content)
    except InvalidInput:
        return False
    if is_json(text):
        return bool(_JSON_VERSION.search(text))
    first = _FIRST_LINE.search(text)
    return first is not None and any(found[1] == first[1] for found in _YAML_VERSION.finditer(text))


def is_json(text: str) -> bool:
    return bool(re.match(r'\s*+\{\s*+"', text))
