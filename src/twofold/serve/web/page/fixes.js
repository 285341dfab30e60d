// The view in which a support lead mends one question's results, and manages the fixes that are in place.
import { el, fill } from "../shared/dom.js";
import { doubt, isDoubtful } from "../shared/wording.js";
import { addressOf } from "./address.js";
import { fixesOf } from "./fixes-api.js";
import { countingForm } from "./fixes-counting.js";
import { fixableHits } from "./fixes-hits.js";
import { fixList } from "./fixes-list.js";
import { addedMessage, audienceMessage, failureMessage, inDays, placeMessage, summary } from "./fixes-wording.js";
import { withCode } from "./views.js";

// The longest that can be taught, or named by a rule.
const LONGEST_QUESTION = 1000;

const hint = (...parts) => el("p", { class: "hint" }, ...parts);
const tool = (name, title, ...body) => el("section", { class: `tool ${name}` }, el("h2", {}, title), ...body);
const field = (name, attributes) => el("input", {
  "aria-label": name, required: true, pattern: ".*\\S.*", maxlength: LONGEST_QUESTION, autocomplete: "off", autocapitalize: "off",
  dir: "auto", ...attributes,
});

function form(submit, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  return el("form", { class: "row", onsubmit }, children);
}

function synonymForm(add) {
  const theirs = field("Visitors' word");
  const ours = field("Your pages' word");
  const row = form(async () => {
    const phrases = [theirs, ours].flatMap((input) => input.value.split(",")).map((phrase) => phrase.trim());
    const isSaved = await add({ kind: "synonym", synonym: phrases.filter(Boolean).join(" = ") });
    if (isSaved) row.reset();
  }, el("label", {}, "Visitors' word", theirs), el("label", {}, "Your pages' word", ours), el("button", {}, "Add"));
  const about = "A search for either word, such as “bill”, also finds the other, such as “invoice”. It holds for all questions.";
  return tool("synonyms", "Add a synonym", hint(about), row);
}

// `visitors` is the reply that someone without groups gets.
function verdict(reply, visitors) {
  if (!isDoubtful(visitors)) return el("span", { class: "badge answered" }, "Answered");
  return el("span", { class: "badge unanswered" }, isDoubtful(reply) ? doubt(reply)[0] : "Answered only by restricted pages");
}

// `counting` has the days for which counts are kept. `go(changes)` opens another view, and `fail` shows a failure in place of this one.
export function fixesView(counting, state, { go, fail }) {
  const { kb, q } = state;
  const api = fixesOf(kb);
  const heading = el("h1", { tabindex: -1 }, "Fix a question");
  const outcome = el("div", { class: "outcome", tabindex: -1, role: "group", "aria-label": "What happened", hidden: true });
  const results = el("section", { class: "results" });
  const found = el("div", { class: "found" });
  const foundStatus = el("p", { class: "hint", role: "status" });
  const countingSlot = el("div");
  const list = fixList(state, remove);
  const root = el("div", { class: "fixes" });
  let fixes = [];

  // The focus moves here, so that the outcome is read aloud and Undo is the next stop.
  function tell(message, { isProblem = false, action } = {}) {
    const dismiss = () => {
      outcome.hidden = true;
      heading.focus({ preventScroll: true });
    };
    fill(outcome, el("p", { id: "outcome-text" }, isProblem ? withCode(message) : message), action,
      el("button", { class: "quiet", "aria-label": "Close", onclick: dismiss }, "×"));
    outcome.setAttribute("aria-describedby", "outcome-text");
    outcome.classList.toggle("failed", isProblem);
    outcome.hidden = false;
    outcome.focus({ preventScroll: true });
  }

  // Runs one step at a time, so that a double click makes one change. Returns whether the step succeeded.
  async function attempt(step, { mayRetry = false } = {}) {
    if (root.ariaBusy === "true") return false;
    root.ariaBusy = "true";
    try {
      await step();
      return true;
    } catch (failure) {
      const retry = mayRetry && el("button", { onclick: () => attempt(step, { mayRetry }) }, "Try again");
      if (failure.status === 401 && root.isConnected) fail(failure);
      else tell(failureMessage(failure), { isProblem: true, action: retry });
      return false;
    } finally {
      root.ariaBusy = "false";
    }
  }

  async function refresh() {
    const [all, reply, visitors] = await Promise.all([api.list(), q && api.search(q), q && api.searchAsVisitor(q)]);
    fixes = all;
    list.show(fixes);
    if (!q) return [];
    fill(results, el("div", { class: "tool-head" }, el("h2", {}, "Results now"), verdict(reply, visitors)),
      hint("Teach the page that answers it. That page then comes first for this question, and for close rewordings."),
      fixableHits(reply.results, state, fixes, add) || hint("No page was found."));
    return reply.results;
  }

  async function find(words) {
    const reply = await api.search(words);
    foundStatus.textContent = `Pages found for “${words}”: ${reply.results.length}`;
    fill(found, fixableHits(reply.results, state, fixes, add));
  }

  // A change stays made, and can be undone, even if the new results cannot be read.
  async function report(message, change, fix) {
    const undo = () => attempt(async () => {
      await api.undo(change);
      await refresh();
      tell("Undone.");
    }, { mayRetry: true });
    const isChanged = change.added.length + change.removed.length > 0;
    const mayUndo = isChanged && !change.removed.some(({ kind, missing }) => kind === "teach" && missing);
    const after = await refresh().then((hits) => fix && q && placeMessage(fix, hits), () => "Reload to see the new results.");
    tell([message, after, fix && audienceMessage(fix)].filter(Boolean).join(" "), { action: mayUndo && el("button", { onclick: undo }, "Undo") });
  }

  function add(fix) {
    return attempt(async () => {
      const change = await api.add(fix);
      const replaced = change.removed.length ? ` It replaces ${change.removed.map(summary).join(" and ")}.` : "";
      await report(change.added.length ? addedMessage(fix) + replaced : "That fix is already in place.", change, fix);
      fill(found);
      foundStatus.textContent = words.value = "";
      if (q) results.firstChild?.scrollIntoView({ block: "nearest" });
    });
  }

  function remove(fix) {
    return attempt(async () => report(`Deleted ${summary(fix)}.`, await api.remove(fix)));
  }

  function showCounting(days) {
    fill(countingSlot, countingForm(kb, days, (kept) => {
      showCounting(kept);
      tell(kept ? `Questions are counted, and the counts are kept for ${inDays(kept)}.` : "Counting is off, and the counts are deleted.");
    }));
  }

  const question = field("Question to fix", { value: q, placeholder: "Type a question as a visitor would", enterkeyhint: "search" });
  const words = field("Words of the right page", { type: "search", placeholder: "Title or words" });
  const finder = tool("finder", "Right page not there?", hint(`Find it in your own words, and teach it “${q}”.`),
    form(() => attempt(() => find(words.value.trim())), words, el("button", {}, "Find")), foundStatus, found);
  const back = el("nav", { class: "tabs", "aria-label": "Back" }, el("a", { href: addressOf({ kb, stats: state.stats }) }, "← What people ask"));
  fill(root,
    el("div", { class: "heading" }, heading, back),
    el("div", { class: "question" },
      form(() => go({ q: question.value.trim() }), question, el("button", { class: "primary" }, "Show results")),
      hint("Searches here are not counted. A fix reaches visitors at once, and you can undo it.")),
    outcome,
    q && el("div", { class: "workbench" }, results, el("div", { class: "aids" }, finder, synonymForm(add))),
    list.section,
    !q && synonymForm(add),
    countingSlot);
  showCounting(counting.analytics_days);
  attempt(async () => {
    outcome.hidden = true;
    await refresh();
  }, { mayRetry: true });
  return { title: q ? `Fix: ${q}` : "Fixes", nodes: [root], focus: heading };
}
