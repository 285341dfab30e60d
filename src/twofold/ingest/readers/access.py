"""What a page's own metadata says about who may see it."""

from twofold.records import Page
from twofold.stores.scope import canonical


def not_public(page: Page) -> str:
    """Why the page is not for publication, or nothing."""
    said = {key.lower(): canonical(value).lower() for key, value in page.metadata.items()}
    return "it is a draft" if said.get("draft") in ("true", "yes") else ""


def near_groups(page: Page) -> dict[str, tuple[str, ...]]:
    """The metadata keys that may have been meant as `groups`, each with the names in its value."""
    return {key: (str(value),) for key, value in page.metadata.items() if key.lower() == "group"}
