"""Remembers each site's name and start URL, and the options that stay with it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from twofold.errors import SourceError
from twofold.ingest.options import SourceOptions
from twofold.ingest.readers.reading import VERSION
from twofold.ingest.sources.web.urls import Area, normalise, readable
from twofold.stores.protocol import Records, update_record
from twofold.stores.schema import Codec, Field, Schema

_RECORD = "sites"


@dataclass(frozen=True)
class Site:
    """`groups` also cover the roots in `also`, where its pages were or went in a move. `pins` are groups by place.

    `version` is that of the readers under which `boilerplate` was learnt.
    """

    name: str
    start: str
    groups: Sequence[str] = ()
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    boilerplate: Sequence[str] = ()
    ignore_noindex: bool = False
    other_roots: Sequence[str] = ()
    inherited: Mapping[str, Sequence[str]] = field(default_factory=dict)
    version: int = 1

    @property
    def roots(self) -> list[str]:
        return [self.area.root, *self.other_roots]

    @cached_property
    def area(self) -> Area:
        return Area.around(self.start)

    def page_id(self, place: str) -> str:
        return f"{self.name}/{readable(place)}"

    def place_of(self, page_id: str) -> str:
        return (normalise(self.area.root + page_id.partition("/")[2]) or "").removeprefix(self.area.root)

    def overlaps(self, other: "Site") -> bool:
        return any(one.startswith(two) or two.startswith(one) for one in self.roots for two in other.roots)


_LIST = Codec(list, list)
_SITE = Schema(
    Site,
    "name",
    "start",
    *(Field(name, name, _LIST) for name in ("groups", "include", "exclude", "boilerplate")),
    "ignore_noindex",
    Field("also", "other_roots", _LIST),
    Field("pins", "inherited", Codec(lambda groups: {path: list(some) for path, some in groups.items()}, dict)),
    "version",
)


def all_sites(records: Records) -> list[Site]:
    return list(_sites(records.record(_RECORD)).values())


def stored_sites(records: Records) -> dict[str, str]:
    return {site.name: site.start for site in all_sites(records)}


def groups_of(url: str, site: Site, sites: Sequence[Site]) -> list[str]:
    """The nearest rule counts, whichever site it was given with. So crawling a parent opens nothing up."""
    every = (site, *(one for one in sites if one.name != site.name))
    for one in every:
        if one.inherited and (place := one.area.place_of(url)) is not None and place in one.inherited:
            return list(one.inherited[place])
    rules = [(root, one) for one in every if one.groups for root in one.roots if Area(root).place_of(url) is not None]
    return list(max(rules, key=lambda rule: len(rule[0]))[1].groups) if rules else []


def claim(records: Records, start: str, options: SourceOptions, taken: Mapping[str, str]) -> Site:
    """Find or register the site that starts at `start`."""
    area = Area.around(start)
    name = options.name or next((site.name for site in all_sites(records) if site.area == area), area.default_name)
    rename = f"Give {start} another name with `twofold index --name`"
    if name in taken:
        raise SourceError(f"The source {name!r} is {taken[name]}. {rename}.")
    given: dict[str, Any] = {"groups": options.groups, "include": options.include, "exclude": options.exclude}
    given["ignore_noindex"] = options.ignore_noindex

    def register(record: Any) -> dict[str, Any]:
        site = _sites(record).get(name, Site(name, start))
        if site.area != area and not options.moved:
            raise SourceError(
                f"The source {name!r} is {site.start}. {rename}, or pass --moved if it is that source in a new place."
            )
        changes: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
        if site.version != VERSION:
            changes |= {"version": VERSION, "boilerplate": ()}
        sites = _sites(record) | {name: site}
        if site.area != area:
            sites = {key: _after_move(one, site, area) for key, one in sites.items()}
        if options.groups == ():
            for key, one in sites.items():
                sites[key] = replace(one, other_roots=sorted({*one.other_roots} - {area.root}))
            changes |= {"other_roots": (), "inherited": {}}
        return _with(record, *sites.values(), replace(sites[name], start=start, **changes))

    return _sites(update_record(records, _RECORD, register))[name]


def _after_move(site: Site, moving: Site, to: Area) -> Site:
    """A rule covers its pages at both addresses, since other sites may hold them under either."""
    if not site.groups:
        return site
    old, also = moving.area.root, set(site.other_roots)
    if site.name == moving.name:
        return replace(site, other_roots=sorted({*also, old} - {to.root}))
    for root in site.roots:
        if root.startswith(old) and (root != old or not moving.groups):
            also.add(to.root + root.removeprefix(old))
        elif old.startswith(root) and not moving.groups:
            also.add(to.root)
    return replace(site, other_roots=sorted(also))


def add_boilerplate(records: Records, site: Site, blocks: Collection[str]) -> Site:
    return _update(records, site, lambda known: replace(known, boilerplate=sorted({*known.boilerplate, *blocks})))


def pin_groups(records: Records, site: Site, groups: Mapping[str, Sequence[str]]) -> Site:
    return _update(records, site, lambda known: replace(known, inherited={**known.inherited, **groups}))


def _update(records: Records, site: Site, change: Callable[[Site], Site]) -> Site:
    record = update_record(records, _RECORD, lambda record: _with(record, change(_sites(record).get(site.name, site))))
    return _sites(record)[site.name]


def forget(records: Records, name: str) -> None:
    update_record(records, _RECORD, lambda record: {key: kept for key, kept in (record or {}).items() if key != name})


def _sites(record: Any) -> dict[str, Site]:
    return {name: _SITE.from_json(known) for name, known in (record or {}).items()}


def _with(record: Any, *sites: Site) -> dict[str, Any]:
    return {**(record or {}), **{site.name: _SITE.to_json(site) for site in sites}}
