"""Which stored pages a finished pass removes."""

from twofold.ingest.sources.web.copies import Copies
from twofold.ingest.sources.web.frontier import Ledger, State

# Losing more pages than this, and more than half of the site, is more likely a bad deployment than an edit.
_FEW = 5


def is_sudden(lost: int, left: int) -> bool:
    return lost > 0 and (not left or lost > max(_FEW, left))


def departed(copies: Copies, ledger: Ledger, prune: bool) -> tuple[list[str], list[str]]:
    """The places to remove, and those that look gone but stay without `prune`."""
    gone = []
    for place, entry in ledger.entries.items():
        has_moved = entry.state == State.MOVED and (prune or ledger.leads_to_live(entry.target))
        if place in copies.digests and (entry.state == State.GONE or has_moved):
            gone.append(place)
    live = {copies.fingerprint(place) for place, entry in ledger.entries.items() if entry.state == State.LIVE}
    lost = sum(copies.is_good(place) and copies.fingerprint(place) not in live for place in gone)
    return ([], gone) if is_sudden(lost, len(live)) and not prune else (gone, [])
