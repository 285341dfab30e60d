"""The article listings of Zendesk and Intercom."""

from collections.abc import Mapping
from typing import Any, ClassVar

from httpx import URL

from twofold.errors import InvalidInput
from twofold.ingest.sources.api.client import Client, Json, Refused, at
from twofold.ingest.sources.api.vendor import Vendor

# What holds an article or a section: the field with its id, and its path in the API.
_HOLDERS = {"section_id": "sections", "parent_section_id": "sections", "category_id": "categories"}
_SECTION_NOT_SHOWN = (
    "Zendesk does not show whether its section or its category is a draft. "
    "Use the token of an agent, with the scope hc:read"
)


class Zendesk(Vendor):
    name, records_key, total_key = "Zendesk", "articles", "count"
    lists_anonymously = True

    def __init__(self, client: Client, start: URL) -> None:
        super().__init__(client, start)
        # The locales in which each section or category is a draft, or is within one, by its path. None stands for
        # one that Zendesk does not show.
        self._drafts: dict[str, set[str] | None] = {}

    @classmethod
    def is_listing(cls, reply: Json) -> bool:
        has_paging = isinstance(at(reply, "meta", "has_more"), bool) or "next_page" in reply
        return isinstance(reply.get("articles"), list) and has_paging

    def with_parameters(self, url: URL) -> URL:
        """`page[size]` selects cursors. Unlike numbered pages they do not shift, and reach past 10,000 articles."""
        has_paging = any(name in url.params for name in ("page[size]", "page", "per_page"))
        return url if has_paging else url.copy_set_param("page[size]", 100)

    def next_url(self, url: URL, reply: Json) -> URL | None:
        has_more = at(reply, "meta", "has_more")
        link = at(reply, "links", "next") if has_more else reply.get("next_page")
        if has_more is False or (has_more is None and link is None):
            return None
        linked = url.join(link) if isinstance(link, str) else None
        if linked is not None and self.client.is_own(linked):
            return linked
        # A centre with a domain of its own may link to its other host.
        if isinstance(cursor := at(reply, "meta", "after_cursor"), str):
            return url.copy_set_param("page[after]", cursor)
        if linked is None:
            raise ValueError("it has more articles, and no link to them")
        return linked

    def is_in_draft_section(self, record: Json) -> bool:
        return str(record.get("locale")) in self._drafts_above(record)

    def _drafts_above(self, held: Any) -> set[str]:
        """The locales in which any section or category that holds this article or section is a draft."""
        locales: set[str] = set()
        for field, kind in _HOLDERS.items():
            if not isinstance(number := at(held, field), int):
                continue
            if (path := f"{kind}/{number}") not in self._drafts:
                self._drafts[path] = None
                translations = self._look_up(f"{path}/translations", "translations")
                section = self._look_up(path, "section") if kind == "sections" else {}
                if isinstance(translations, list) and section is not None:
                    own = {str(one.get("locale")) for one in translations if at(one, "draft")}
                    self._drafts[path] = own | self._drafts_above(section)
            if (drafts := self._drafts[path]) is None:
                raise InvalidInput(_SECTION_NOT_SHOWN)
            locales |= drafts
        return locales

    def _look_up(self, path: str, key: str) -> Any:
        """None if these credentials may not read it."""
        base = self.start.path.partition("/api/v2/")[0]
        try:
            return self.client.get(self.start.copy_with(path=f"{base}/api/v2/help_center/{path}", query=None)).get(key)
        except Refused:
            return None


class Intercom(Vendor):
    name, records_key, total_key = "Intercom", "data", "total_count"
    # Earlier versions leave out `help_center_audience`.
    headers: ClassVar[Mapping[str, str]] = {"Intercom-Version": "2.16"}
    doubt = "Intercom does not show whether its help centre needs a sign-in"

    @classmethod
    def is_listing(cls, reply: Json) -> bool:
        has_paging = isinstance(reply.get("pages"), dict) or isinstance(reply.get("total_count"), int)
        return reply.get("type") == "list" and isinstance(reply.get("data"), list) and has_paging

    def next_url(self, url: URL, reply: Json) -> URL | None:
        following, page, pages = (at(reply, "pages", key) for key in ("next", "page", "total_pages"))
        if following and isinstance(following, str):
            return url.join(following)
        if isinstance(cursor := at(following, "starting_after"), str):
            return url.copy_set_param("starting_after", cursor)
        if isinstance(page, int) and isinstance(pages, int) and page < pages:
            return url.copy_set_param("page", page + 1)
        if following:
            raise ValueError("it has more articles, and no link to them")
        return None

    def completed(self, record: Json) -> Json:
        """The reader knows Intercom's records by their type."""
        record = {"type": "article"} | record
        if record["type"] == "article" and "help_center_audience" not in record:
            raise InvalidInput("Intercom gave no help_center_audience for it, which needs Intercom-Version 2.16")
        return record
