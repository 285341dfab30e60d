"""Remembers each site's name and start URL, and the options that stay with it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

from twofold.errors import SourceError
from twofold.ingest.crawl.urls import Area, normalise, readable
from twofold.ingest.options import SourceOptions
from twofold.stores.protocol import Store, update_record

_RECORD = "sites"


@dataclass(frozen=True)
class Site:
    name: str
    start: str
    groups: Sequence[str] = ()
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    boilerplate: Sequence[str] = ()

    @cached_property
    def area(self) -> Area:
        return Area.around(self.start)

    def page_id(self, place: str) -> str:
        return f"{self.name}/{readable(place)}"

    def place_of(self, page_id: str) -> str:
        return (normalise(self.area.root + page_id.partition("/")[2]) or "").removeprefix(self.area.root)

    def overlaps(self, other: "Site") -> bool:
        return self.area.root.startswith(other.area.root) or other.area.root.startswith(self.area.root)


def all_sites(store: Store) -> list[Site]:
    return list(_sites(store.record(_RECORD)).values())


def site_places(store: Store) -> dict[str, str]:
    """Each site's name and start URL."""
    return {site.name: site.start for site in all_sites(store)}


def groups_of(url: str, site: Site, sites: Sequence[Site]) -> list[str]:
    """The nearest rule counts, whichever site it was given with. So crawling a parent opens nothing up."""
    ruling = [one for one in (site, *sites) if one.groups and one.area.place_of(url) is not None]
    return list(max(ruling, key=lambda one: len(one.area.root)).groups) if ruling else []


def claim(store: Store, start: str, options: SourceOptions) -> Site:
    """Find or register the site that starts at `start`."""
    from twofold.ingest.sources import source_places

    area = Area.around(start)
    name = options.name or next((site.name for site in all_sites(store) if site.area == area), area.default_name)
    rename = f"Give {start} another name with `twofold index --name`"
    if folder := source_places(store).get(name):
        raise SourceError(f"The source {name!r} is {folder}. {rename}.")
    given: dict[str, Any] = {"groups": options.groups, "include": options.include, "exclude": options.exclude}

    def register(record: Any) -> dict[str, Any]:
        site = _sites(record).get(name, Site(name, start))
        if site.area != area and not options.moved:
            raise SourceError(
                f"The source {name!r} is {site.start}. {rename}, or pass --moved if it is that source in a new place."
            )
        changes: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
        return _with(record, replace(site, start=start, **changes))

    return _sites(update_record(store, _RECORD, register))[name]


def add_boilerplate(store: Store, site: Site, blocks: set[str]) -> Site:
    def add(record: Any) -> dict[str, Any]:
        known = _sites(record).get(site.name, site)
        return _with(record, replace(known, boilerplate=sorted({*known.boilerplate, *blocks})))

    return _sites(update_record(store, _RECORD, add))[site.name]


def forget(store: Store, name: str) -> None:
    update_record(store, _RECORD, lambda record: {key: kept for key, kept in (record or {}).items() if key != name})


def _sites(record: Any) -> dict[str, Site]:
    return {name: Site(**known) for name, known in (record or {}).items()}


def _with(record: Any, site: Site) -> dict[str, Any]:
    known = {key: value if isinstance(value, str) else list(value) for key, value in asdict(site).items()}
    return {**(record or {}), site.name: known}
