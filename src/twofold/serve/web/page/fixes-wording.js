// What each kind of fix is called, and what it does.
import { trouble } from "../shared/wording.js";

export const inDays = (count) => (count === 1 ? "1 day" : `${count} days`);

export const KINDS = {
  teach: { done: "Taught" },
  pin: { name: "Pin", done: "Pinned", does: "Always show it first." },
  demote: { name: "Demote", done: "Demoted", does: "Drop it ten places." },
  hide: { name: "Hide", done: "Hidden", does: "Leave it out of the results." },
  synonym: { done: "Synonym" },
};

// A fix in a few words, to stand within a sentence.
export function summary({ kind, question, page, synonym }) {
  if (kind === "synonym") return `the synonym “${synonym}”`;
  if (kind === "teach") return `“${question}”, taught to ${page}`;
  return `the rule to ${kind} ${page} for ${question ? `“${question}”` : "all questions"}`;
}

export function addedMessage({ kind, question, page, title, synonym }) {
  if (kind === "synonym") return `Added the synonym “${synonym}” for all questions.`;
  if (kind === "teach") return `Taught this question to “${title || page}”.`;
  const verb = kind === "hide" ? "Hid" : KINDS[kind].done;
  return `${verb} “${title || page}” for ${question ? "this question" : "all questions"}.`;
}

export const audience = (groups) => `Only for ${groups.join(", ")}`;

// Teaching or pinning a restricted page does nothing for the visitors who cannot see it.
export function audienceMessage({ kind, groups }) {
  if (!groups?.length || !["teach", "pin"].includes(kind)) return "";
  return `That page is only for ${groups.join(", ")}, so other visitors' results stay as they were.`;
}

// Where the fixed page now stands among the question's hits.
export function placeMessage({ kind, page }, hits) {
  if (kind === "synonym" || kind === "hide") return "";
  const rank = hits.findIndex((hit) => hit.page === page) + 1;
  if (rank === 1) return kind === "demote" ? "It is still first." : "It is now first.";
  const place = rank ? `It is now result ${rank}.` : "It is not among the first results.";
  return kind === "demote" ? place : `${place} Look under “Fixes in place” for a rule that comes before this fix.`;
}

export function failureMessage(failure) {
  if (failure.status >= 400 && failure.status < 500 && failure.message) return failure.message;
  return failure.status === 0 ? `${trouble(failure)[0]}. Try again in a moment.` : "The server could not do that. Try again in a moment.";
}
