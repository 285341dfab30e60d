// What people ask: totals, trends by day, and lists of questions.
import { el, svg } from "../shared/dom.js";
import { addressOf } from "./address.js";
import { fixesOf, isFor } from "./fixes-api.js";
import { countingForm } from "./fixes-counting.js";
import { sourcesOf } from "./stats-sources.js";

const PERIODS = [7, 30, 90, 365];
const LISTS = {
  top: "Top questions", unanswered: "No answer", unhelpful: "Answers that did not help", unclicked: "Answered, but never clicked",
};
const COLUMNS = { top: { count: "Asked", clicks: "Clicks" }, unhelpful: { unhelpful: "No help", helpful: "Helped" } };
const CHANNELS = { box: "Search box", answers: "Answers", agents: "Agents" };
const SERIES = { searches: "Questions", no_answer: "No answer", clicks: "Clicks", p50_ms: "Median ms" };

const number = (value) => (value == null ? "–" : Math.round(value).toLocaleString());
const percent = (part, whole) => `${number((100 * part) / whole)}%`;
const dayName = (day) => new Date(day).toLocaleDateString(undefined, { month: "short", day: "numeric", timeZone: "UTC" });

function totals({ searches, no_answer: unanswered, clicks, click_rank: rank, latency_ms: latency, feedback }) {
  const rated = feedback.helpful + feedback.unhelpful;
  const tiles = [
    ["Questions", number(searches), ""],
    ["No answer", number(unanswered), searches > 0 && `${percent(unanswered, searches)} of questions`],
    ["Clicks", number(clicks), rank && `at rank ${rank.toFixed(1)} on average`],
    rated > 0 && ["Helpful answers", percent(feedback.helpful, rated), `${number(feedback.helpful)} of ${number(rated)} rated`],
    ["Median search", `${number(latency.p50)} ms`, latency.p95 !== null && `95% within ${number(latency.p95)} ms`],
  ].filter(Boolean);
  return el("dl", { class: "totals" },
    tiles.map(([name, value, about]) => el("div", {}, el("dt", {}, name), el("dd", {}, el("b", {}, value), about))));
}

// The least even and round number that holds the values, so that the middle of the axis is round too.
function ceiling(most) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(most, 1)));
  return unit * [2, 4, 6, 8, 10].find((steps) => steps * unit >= most);
}

// The lines stretch with the page. The labels are HTML, so they do not.
function plot(title, trend, names) {
  const top = ceiling(Math.max(...trend.flatMap((day) => names.map((name) => day[name] ?? 0))));
  const width = 100 / trend.length;
  const lines = names.map((name) => {
    const steps = trend.map((day, at) => day[name] === null ? "" :
      `${trend[at - 1]?.[name] == null ? "M" : "L"}${(at + 0.5) * width} ${100 - (100 * day[name]) / top}h0`);
    return svg("path", { class: name, d: steps.join("") });
  });
  const days = trend.map((day, at) => svg("rect", { x: at * width, width, height: 100 },
    svg("title", {}, [dayName(day.day), ...names.map((name) => `${SERIES[name]}: ${number(day[name])}`)].join("\n"))));
  const about = `${title}, from ${dayName(trend[0].day)} to ${dayName(trend.at(-1).day)}`;
  return el("figure", { class: "plot" },
    el("figcaption", {}, el("h2", {}, title), names.map((name) => el("span", { class: name }, SERIES[name]))),
    el("div", { class: "y" }, [top, top / 2, 0].map((value) => el("span", {}, number(value)))),
    svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": about },
      svg("path", { class: "grid", d: "M0 0H100M0 50H100M0 100H100" }), lines, days),
    el("div", { class: "x" }, [trend[0], trend.at(-1)].map((day) => el("span", {}, dayName(day.day)))));
}

function table(heads, rows) {
  return el("table", {}, el("thead", {}, el("tr", {}, heads.map((name) => el("th", { scope: "col" }, name)))),
    el("tbody", {}, rows.map((cells) => el("tr", {}, cells.map((cell) => el("td", { dir: "auto" }, cell))))));
}

function channelTable(channels, used) {
  const rows = used.map((name) => {
    const { searches, no_answer: unanswered, latency_ms: latency } = channels[name];
    return [CHANNELS[name], number(searches), `${number(unanswered)} (${percent(unanswered, searches)})`, number(latency.p50)];
  });
  return el("section", { class: "questions channels" }, el("h2", {}, "By channel"),
    table(["Channel", "Questions", "No answer", "Median ms"], rows));
}

// The line below a question: the pages that its unhelpful answers cited, or its count in each channel.
function detail(list, one, used, kb) {
  if (list === "unhelpful") {
    const links = one.unhelpful_pages.map((page) => el("a", { href: addressOf({ kb, read: page }) }, page));
    return links.length > 0 && el("div", { class: "question-detail" }, "Cited:", links);
  }
  const counts = Object.entries(one.channels).map(([name, count]) => `${CHANNELS[name]} ${number(count)}`);
  return used.length > 1 && list !== "unclicked" && el("div", { class: "question-detail" }, counts.join(" · "));
}

// A question stays in its list after it is fixed, so its link says so. `answered` is a promise of the fixes that give an answer.
function fixLink(question, { kb, stats }, answered) {
  const link = el("a", { class: "fix", href: addressOf({ kb, stats, fixes: true, q: question }), "aria-label": `Fix: ${question}` }, "Fix");
  answered.then((fixes) => {
    if (!fixes.some((fix) => isFor(fix, question))) return;
    Object.assign(link, { className: "fix fixed", textContent: "Fixed", ariaLabel: `Fixed: ${question}` });
  });
  return link;
}

function questions(list, some, used, state, answered) {
  const { kb } = state;
  const counts = COLUMNS[list] ?? { count: "Asked" };
  const rows = some.map((one) => [
    [el("a", { href: addressOf({ kb, q: one.question }) }, one.question), detail(list, one, used, kb)],
    ...Object.keys(counts).map((key) => number(one[key])),
    fixLink(one.question, state, answered),
  ]);
  return el("section", { class: `questions ${list}` }, el("h2", {}, LISTS[list]),
    rows.length ? table(["Question", ...Object.values(counts), el("span", { class: "spoken" }, "Fix")], rows) : el("p", {}, "None in this period."));
}

// `go(changes)` opens another view, or draws this one again.
export function statsView(stats, state, { go }) {
  const { kb, stats: days } = state;
  const heading = el("h1", { tabindex: -1 }, "What people ask");
  const sources = sourcesOf(kb);
  if (!stats.enabled) {
    const nodes = [el("div", { class: "heading" }, heading), sources.notice, countingForm(kb, 0, () => go({})), sources.section];
    return { title: "Stats", focus: heading, nodes };
  }
  const answered = fixesOf(kb).list().then((fixes) => fixes.filter(({ kind, missing }) => ["teach", "pin"].includes(kind) && !missing), () => []);
  const periods = PERIODS.map((one) =>
    el("a", { href: addressOf({ kb, stats: one }), "aria-current": one === days && "true" }, `${one} days`));
  const byDay = stats.trend.toReversed().map((day) => [day.day, ...Object.keys(SERIES).map((name) => number(day[name]))]);
  const used = Object.keys(CHANNELS).filter((name) => stats.channels[name].searches > 0);
  const hasAnswers = used.includes("answers") || stats.unhelpful.length > 0;
  // Where nobody reports clicks, the list of questions without one would repeat the top questions.
  const isShown = { unhelpful: hasAnswers, unclicked: stats.clicks > 0 };
  const lists = Object.keys(LISTS).filter((name) => isShown[name] ?? true);
  return {
    title: "Stats",
    focus: heading,
    nodes: [
      el("div", { class: "heading" }, heading, el("nav", { class: "tabs", "aria-label": "Period" }, periods)),
      sources.notice,
      stats.searches === 0 && el("p", { class: "hint" }, "Counting is on. A visitor's question shows here within a minute. Your own are not counted."),
      totals(stats),
      used.some((name) => name !== "box") && channelTable(stats.channels, used),
      stats.trend.length > 0 && el("div", { class: "trends" },
        plot("Each day", stats.trend, ["searches", "clicks", "no_answer"]), plot("Time to search", stats.trend, ["p50_ms"]),
        el("details", { class: "days" }, el("summary", {}, "As a table"), table(["Day (UTC)", ...Object.values(SERIES)], byDay))),
      el("div", { class: "lists" }, lists.map((name) => questions(name, stats[name], used, state, answered))),
      sources.section,
    ],
  };
}
