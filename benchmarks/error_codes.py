"""How often a page named for an error code comes first, bare and inside sentences.

uv run python benchmarks/error_codes.py DATA/cpp-errors
"""

import argparse
import re
from collections import defaultdict
from pathlib import Path

import twofold

WORDINGS = (
    "{}",
    "my build fails with {} after an upgrade, how do I fix it?",
    "what does {} mean and why do I only get it when linking the release configuration on our CI server?",
    r"C:\src\app\main.cpp(42): error {}: see previous message",
)
CODE = re.compile(r"\b[a-z]{1,3}\d{3,4}\b")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="markdown files whose names hold their codes")
    parser.add_argument("--store", default=".twofold")
    args = parser.parse_args()
    with twofold.open(args.store, kb="error-codes") as kb:
        kb.index(args.folder)
        named = defaultdict(set)
        for page in kb.page_ids():
            codes = CODE.findall(Path(page).stem)
            if len(codes) == 1:  # Two codes are the ends of a range.
                named[codes[0].upper()].add(page)
        print(f"{kb.status().pages} pages, {len(named)} codes")
        for wording in WORDINGS:
            first = {code: kb.search(wording.format(code)).results[0].page for code in named}
            missed = [code for code, page in first.items() if page not in named[code]]
            print(f"{1 - len(missed) / len(named):.2%}  {wording}  {' '.join(missed[:10])}")


if __name__ == "__main__":
    main()
