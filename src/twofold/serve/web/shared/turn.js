// One question of a conversation, and its answer: first as it streams, and then with its sources and thumbs.
import { el, fill } from "./dom.js";
import { sectionPath } from "./hits.js";
import { icon } from "./icons.js";
import { markdownNodes } from "./markdown.js";
import { askTrouble, label } from "./wording.js";

const sourceName = (citation) => [citation.title || citation.page, sectionPath(citation)].filter(Boolean).join(" › ");

// Only the first vote is sent. The buttons stay enabled, as a disabled one would lose the focus.
function thumbs(voted) {
  const prompt = el("span", { "aria-live": "polite" }, label("helped"));
  const buttons = ["helpful", "unhelpful"].map((name) => {
    const attributes = { class: name, "aria-label": label(name), title: label(name), "aria-pressed": "false", onclick: vote };
    return el("button", attributes, icon("thumb"));
  });

  function vote({ currentTarget: pressed }) {
    if (pressed.hasAttribute("aria-disabled")) return;
    for (const button of buttons) button.setAttribute("aria-disabled", "true");
    pressed.setAttribute("aria-pressed", "true");
    prompt.textContent = label("thanks");
    voted(pressed === buttons[0]);
  }

  return el("span", { class: "thumbs" }, prompt, buttons);
}

// `linkTo` is described at `chatPanel`. `contact` is the address that is offered when the answer is no help, if any.
export function turnView(q, linkTo, contact) {
  const body = el("div", { class: "prose", dir: "auto" }, el("p", { class: "pending" }, label("reading")));
  const node = el("div", { class: "turn", role: "group", "aria-label": q, "aria-busy": "true", tabindex: -1 },
    el("p", { class: "asked", dir: "auto" }, icon("bubble"), q), body);
  const contactLink = contact && el("a", { class: "contact", href: contact }, label("contact"));

  function linked(target, attributes, ...content) {
    const link = linkTo(target);
    return link.href ? el("a", { ...attributes, ...link }, content) : el("span", { class: attributes.class }, content);
  }

  // Citations arrive with the final answer. Until then, their numbers link nowhere.
  function write(text, citations) {
    fill(body, markdownNodes(text, {
      link: (url, words) => linked({ url }, {}, words),
      citation(number) {
        if (!citations) return el("span", { class: "citation" }, String(number));
        const cited = citations.find((citation) => citation.number === number);
        if (!cited) return null;
        const name = `${label("source", number)}: ${sourceName(cited)}`;
        return linked(cited, { class: "citation", "aria-label": name, title: name }, String(number));
      },
    }));
  }

  function end(...nodes) {
    node.removeAttribute("aria-busy");
    node.append(...nodes.filter(Boolean));
  }

  function showAnswer({ text, citations, quoted }, voted) {
    // The label replaces the line above a quotation. Its citation, alone on the last line, would repeat the list of sources.
    write(quoted ? text.slice(text.search(/^>/m)).replace(/\n\[1\]$/, "") : text, citations);
    if (quoted) body.prepend(el("p", { class: "aside" }, label("quoted")));
    const sources = citations.map((cited) => el("li", {},
      linked(cited, {}, el("span", { class: "citation" }, String(cited.number)), " ", el("span", { dir: "auto" }, sourceName(cited)))));
    const actions = el("div", { class: "actions" }, !quoted && el("span", { class: "aside" }, label("written")), thumbs((helpful) => {
      voted(helpful);
      if (!helpful && contactLink) actions.append(contactLink);
    }));
    end(el("ul", { class: "sources", "aria-label": label("sources") }, sources), actions);
  }

  function showMessage(message, action) {
    fill(body, el("p", {}, message));
    end((action || contactLink) && el("div", { class: "actions" }, action, contactLink));
  }

  // Half an answer may mislead, and has no sources, so the message replaces it.
  function showFailure(failure, again) {
    const { message, mayPass } = askTrouble(failure);
    showMessage(message, mayPass && el("button", { onclick: again }, label("retry")));
  }

  return { node, write, showAnswer, showFailure, showNo: () => showMessage(label("declined")), text: () => body.innerText };
}
