"""Works out each page's family: the pages that are its other versions.

A page is written with a provisional lineage, from the page alone (`description.py`). When a run ends, the families that
its writes and deletions may have changed are grouped again (`grouping.py`), and corrected in the store (`updating.py`).
Grouping depends only on the pages that are stored, so the order in which they arrived makes no difference.
"""
