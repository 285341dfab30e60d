"""What readers add to markdown so that a passage can be cited: a heading's anchor, and the start of a page."""

import re

TRAILING_ANCHOR = re.compile(r"\{\s?#[^{}]*\}\s*$")
PAGE_BREAK = re.compile(r"<!-- page (\d+) -->\s*")
