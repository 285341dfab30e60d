// The address holds the whole view, so that back, reload and a shared link all work.
export function readAddress() {
  const given = new URLSearchParams(location.search);
  return {
    kb: given.get("kb") ?? "",
    q: (given.get("q") ?? "").trim(),
    page: Math.max(parseInt(given.get("page"), 10) || 1, 1),
    explain: given.has("explain"),
  };
}

export function writeAddress({ kb, q, page, explain }, replace) {
  const kept = Object.entries({ kb, q, page: page > 1 && page, explain: explain && 1 }).filter(([, value]) => value);
  const search = kept.length ? `?${new URLSearchParams(kept)}` : "";
  if (search !== location.search) history[replace ? "replaceState" : "pushState"](null, "", location.pathname + search);
}
