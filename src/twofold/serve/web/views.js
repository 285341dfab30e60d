// What fills the page under the search box. Each view is its nodes, and a line that is read aloud.
import { PAGE_SIZE } from "./api.js";
import { el, panel } from "./dom.js";
import { explanation } from "./explain.js";
import { hitList } from "./hits.js";

const text = (...parts) => el("p", {}, ...parts);
const quoted = (words) => words.map((word) => `“${word}”`).join(", ");

export const blank = () => ({ nodes: [] });

export function welcome() {
  const keys = { "/": "search", "↑ ↓": "move", Enter: "open", Esc: "clear" };
  const hints = Object.entries(keys).map(([key, does]) => el("span", {}, el("kbd", {}, key), ` ${does}`));
  const about = text("Search by meaning and by keyword at once. Put a phrase in quotes to match it exactly.");
  return { nodes: [el("div", { className: "welcome" }, about, el("p", { className: "keys" }, hints))] };
}

export function noKbs() {
  const advice = text("This key has no knowledge base. Run ", el("code", {}, "twofold index docs/"),
    " on the server and reload, or sign in with another key.");
  return { nodes: [panel("Nothing to search yet", advice)] };
}

export function trouble({ status, message }, retry) {
  const [title, advice] = {
    0: ["Cannot reach the server", "Check your connection. Your question is kept."],
    429: ["Too many searches at once", "Give it a moment. Your question is kept."],
    503: ["Search is busy or unavailable", "Give it a moment. Your question is kept."],
  }[status] ?? ["That search did not work", message || "The server could not answer."];
  return { status: title, nodes: [panel(title, text(advice), el("button", { onclick: retry }, "Try again"))] };
}

export function answer(reply, page, turnTo) {
  const { results, low_confidence: unsure, unknown_literals: unknown } = reply;
  const first = (page - 1) * PAGE_SIZE + 1;
  const corrected = Object.values(reply.corrections);
  const missing = unknown.length > 0 && text(`No page mentions ${quoted(unknown)}.`);
  const advice = text(results.length ? "Try other words. The nearest passages, below, may not help." : "Try other words.");
  const notes = [corrected.length > 0 && text(`Also searched for ${quoted(corrected)}.`), !unsure && missing];
  const range = results.length > 1 ? `Results ${first}–${first + results.length - 1}` : `Result ${first}`;
  const found = results.length ? range : page > 1 ? "No more results" : "No results";
  return {
    status: `${unsure ? "No confident answer" : found} · ${Math.max(Math.round(reply.ms), 1)} ms`,
    nodes: [
      reply.degraded.length > 0 && el("p", { className: "notice", role: "alert" }, degradation(reply.degraded)),
      unsure && panel("No confident answer", missing, advice),
      el("div", { className: "notes" }, notes),
      reply.rankings && explanation(reply, first),
      el("div", { className: unsure ? "unsure" : "" }, hitList(results, first)),
      (page > 1 || reply.has_more) && pager(page, reply.has_more, turnTo),
    ].filter(Boolean),
  };
}

function degradation(stages) {
  if (stages.includes("bm25")) return "Keyword search is unavailable, so these results match by meaning only.";
  if (stages.includes("knn")) {
    return "Vector search is not fully available, so these results rely on keywords.";
  }
  return `Part of the search is unavailable (${stages.join(", ")}), so results may be less precise.`;
}

function pager(page, hasMore, turnTo) {
  return el("nav", { className: "pager", ariaLabel: "Pages" },
    el("button", { disabled: page === 1, onclick: () => turnTo(page - 1) }, "Previous"),
    `Page ${page}`,
    el("button", { disabled: !hasMore, onclick: () => turnTo(page + 1) }, "Next"));
}
