// Turns the counting of questions on and off, and says what it stores.
import { el } from "../shared/dom.js";
import { fixesOf } from "./fixes-api.js";
import { failureMessage, inDays } from "./fixes-wording.js";
import { withCode } from "./views.js";

const PERIODS = [7, 30, 90, 365];
const USUAL_DAYS = 90;
const STORED = "Counting stores the text of each question, how often it was asked each day, whether it was answered, and " +
  "which pages were opened or did not help. It stores nothing about who asked, but a visitor may type a name into a question.";

// `days` is how long counts are kept now, or 0. `saved()` is called after a change.
export function countingForm(kb, days, saved) {
  const periods = [...new Set([...PERIODS, days || USUAL_DAYS])].toSorted((first, second) => first - second);
  const period = el("select", {}, periods.map((count) =>
    el("option", { value: count, selected: count === (days || USUAL_DAYS) }, inDays(count))));
  const problem = el("p", { class: "problem", role: "alert" });

  async function keep(wanted) {
    const lost = wanted ? `Counts older than ${inDays(wanted)}` : "All counts";
    if (wanted < days && !confirm(`${lost} will be deleted. This cannot be undone. Your fixes stay.`)) return;
    try {
      await fixesOf(kb).keepCounts(wanted);
      saved(wanted);
    } catch (failure) {
      problem.replaceChildren(...withCode(failureMessage(failure)));
    }
  }

  return el("section", { class: "tool counting" },
    el("h2", {}, days ? "Questions are counted" : "Questions are not counted"),
    el("p", { class: "hint" }, !days && "Turn counting on to see what people ask, and which questions get no answer. ", STORED),
    el("div", { class: "controls" },
      el("label", {}, "Keep counts for ", period),
      el("button", { class: !days && "primary", onclick: () => keep(Number(period.value)) }, days ? "Save" : "Turn counting on"),
      days > 0 && el("button", { onclick: () => keep(0) }, "Turn counting off")),
    problem);
}
