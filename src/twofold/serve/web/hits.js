import { el } from "./dom.js";

export const LEGS = { bm25: "Keyword", knn: "Vector" };

export function sectionPath({ title, section }) {
  return section.split(" > ").filter((part, at) => part && (at > 0 || part !== title)).join(" › ");
}

// Browsers read "//host", "/\host" and "/<tab>/host" as another site, so the parsed URL decides.
function safeLink(url) {
  try {
    if (/^https?:\/\//i.test(url)) return new URL(url).href;
    const parsed = new URL(url, location.href);
    return url.startsWith("/") && parsed.origin === location.origin ? parsed.href : null;
  } catch {
    return null;
  }
}

// The offsets count code points, and a string's own indexes count UTF-16 units.
function highlighted({ text, highlights }) {
  const points = [...text];
  const parts = [];
  let done = 0;
  for (const [start, end] of highlights) {
    if (start < done || end <= start) continue;
    parts.push(points.slice(done, start).join(""), el("mark", {}, points.slice(start, end).join("")));
    done = end;
  }
  return [...parts, points.slice(done).join("")];
}

function badges(hit) {
  const badge = (kind, text) => el("span", { className: `badge ${kind}` }, text);
  const legs = hit.match_via.map((leg) => badge(leg, LEGS[leg]));
  return el("span", { className: "badges" }, hit.exact && badge("exact", "Exact match"), legs);
}

function otherVersions({ metadata, other_versions: others }) {
  const link = ({ version, page, url }) => {
    const href = safeLink(url);
    return el(href ? "a" : "span", href ? { href, rel: "noreferrer" } : {}, version || page);
  };
  const own = metadata.version ? `Version ${metadata.version}. ` : "";
  const links = others.flatMap((other, at) => [at ? ", " : `${own}Also in `, link(other)]);
  return others.length > 0 && el("p", { className: "versions" }, links);
}

function card(hit) {
  const href = safeLink(hit.url);
  const passage = el("p", { className: "passage", dir: "auto" }, highlighted(hit.snippet));
  const full = el("pre", { className: "full", dir: "auto", hidden: true }, hit.text);
  const opener = href ? el("a", { href, rel: "noreferrer" }) : el("button", { ariaExpanded: "false", onclick: toggle });
  const section = sectionPath(hit);
  opener.append(hit.title || hit.page, section && el("span", { className: "section" }, ` › ${section}`));
  opener.dataset.stop = hit.id;

  function toggle() {
    [passage.hidden, full.hidden] = [full.hidden, passage.hidden];
    opener.ariaExpanded = String(passage.hidden);
  }

  const source = el("cite", {}, href?.replace(/^https?:\/\//, "") ?? hit.page);
  const footer = el("footer", {}, source, badges(hit));
  return el("li", { className: "hit" }, el("h2", { dir: "auto" }, opener), passage, full, footer, otherVersions(hit));
}

export const hitList = (hits, start) => el("ol", { className: "hits", start }, hits.map(card));
