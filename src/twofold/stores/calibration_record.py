"""The record of what `search/calibration.py` measured. Indexing needs the site's names from it."""

from twofold.stores.protocol import Metadata

CALIBRATION = "calibration"


def recorded_site_names(store: Metadata) -> list[str]:
    """The site's names depend only on the pages, so those that an earlier generation found are still valid."""
    return list((store.record(CALIBRATION) or {}).get("names", ()))
