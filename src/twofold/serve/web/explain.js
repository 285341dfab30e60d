import { el } from "./dom.js";
import { LEGS, sectionPath } from "./hits.js";

const COLUMNS = {
  bm25: [LEGS.bm25, "BM25 score"],
  knn: [LEGS.knn, "Similarity"],
  fused: ["Fused", "By rank"],
  final: ["Final", "As shown"],
};
const STAGES = { bm25: "keyword", knn: "vector" };

export function explanation(reply, first) {
  // A chunk on this page carries its final place into every column.
  const places = new Map(reply.results.map((hit, at) => [hit.id, first + at]));
  const columns = Object.keys(COLUMNS).map((name) => column(name, reply.rankings[name], places));
  const board = el("div", { className: "rankings" }, columns);
  const trace = (event) => traceChunk(board, event.target.closest("[data-chunk]"));
  board.addEventListener("pointerover", trace);
  board.addEventListener("focusin", trace);
  const hint = "A filled number is the passage’s final place. Point at a passage to follow it through the stages.";
  return el("section", { className: "explanation" },
    el("h2", {}, "Rankings"), el("p", {}, hint), board, el("h2", {}, "Time by stage"), timeline(reply.stages));
}

function traceChunk(board, chosen) {
  for (const row of board.querySelectorAll("[data-chunk]")) {
    if (row.classList.toggle("traced", row.dataset.chunk === chosen?.dataset.chunk) && row !== chosen) reveal(row);
  }
}

// Only its own column scrolls: scrollIntoView would move the page under the pointer.
function reveal(row) {
  const list = row.parentElement;
  const least = row.offsetTop + row.offsetHeight - list.clientHeight;
  list.scrollTop = Math.min(Math.max(list.scrollTop, least), row.offsetTop);
}

function column(name, ranking, places) {
  const [title, about] = COLUMNS[name];
  const rows = ranking.map((chunk, at) => {
    const place = places.get(chunk.id);
    const row = el("li", { title: chunk.id, tabIndex: place ? 0 : -1 },
      el("span", { className: "rank" }, String(at + 1)),
      el("span", { className: "name" }, el("b", {}, sectionPath(chunk) || chunk.title || chunk.id),
        el("small", {}, `${chunk.score.toFixed(3)} · ${chunk.title}`)),
      place && el("span", { className: "place", title: `Final place ${place}` }, String(place)));
    row.dataset.chunk = chunk.id;
    return row;
  });
  return el("section", { className: `ranking ${name}` }, el("h3", {}, title, el("small", {}, about)),
    rows.length ? el("ol", {}, rows) : el("p", {}, "Nothing found"));
}

function timeline(stages) {
  const total = Math.max(...stages.map((stage) => stage.at_ms + stage.ms)) || 1;
  const rows = stages.map((stage) => {
    const ran = stage.status !== "skipped";
    const bar = el("span", { className: `bar ${stage.name} ${stage.status}`, hidden: !ran });
    bar.style.marginLeft = `${(100 * stage.at_ms) / total}%`;
    bar.style.width = `${(100 * stage.ms) / total}%`;
    const outcome = [stage.status !== "ok" && stage.status, ran && `${stage.ms.toFixed(1)} ms`];
    return el("tr", { title: stage.detail }, el("th", { scope: "row" }, STAGES[stage.name] ?? stage.name),
      el("td", { className: "track" }, bar), el("td", {}, outcome.filter(Boolean).join(", ")));
  });
  return el("table", { className: "timeline" }, el("tbody", {}, rows));
}
