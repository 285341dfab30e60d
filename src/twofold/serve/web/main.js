// Holds the page's state, and joins what a person does to requests and views.
import { readAddress, writeAddress } from "./address.js";
import { listKbs, search } from "./api.js";
import { byId } from "./dom.js";
import { getKey, setKey, takeKeyFromAddress, watchKey } from "./key.js";
import { bindKeys } from "./keyboard.js";
import { watchTyping } from "./typing.js";
import * as views from "./views.js";

const [input, output, picker] = ["query", "output", "kb"].map(byId);
let kbs = [];
let state = readAddress();
let latest = 0; // Only the newest request's reply is shown.
let drafting = false; // All the keystrokes of a question share one history entry.
let logged = "";
let retry = null;

function show({ status = "", nodes }) {
  const focused = document.activeElement?.dataset.stop;
  byId("status").textContent = status;
  output.replaceChildren(...nodes);
  output.ariaBusy = "false";
  if (focused) (output.querySelector(`[data-stop="${CSS.escape(focused)}"]`) ?? input).focus();
}

function begin() {
  clearTimeout(retry?.timer);
  retry = null;
  return ++latest;
}

function fail(failure, again) {
  if (failure.status === 401) return signOut(getKey() && "That key is not valid, or it has been revoked.");
  retry = { again, timer: failure.retryAfter ? setTimeout(again, 1000 * failure.retryAfter) : null };
  show(views.trouble(failure, again));
}

async function run(options = {}) {
  const turn = begin();
  document.title = state.q ? `${state.q} · twofold` : "twofold";
  byId("explain").hidden = !state.q;
  byId("explain").ariaPressed = String(state.explain);
  if (!state.q) return show(views.welcome());
  const kb = state.kb || defaultKb();
  const question = `${kb}/${state.q}`;
  const log = Boolean(options.log) && question !== logged;
  if (log) logged = question;
  output.ariaBusy = "true";
  try {
    const reply = await search({ ...state, kb }, { ...options, log });
    // Passages must not move under someone who has begun to use them.
    const inUse = options.unasked && output.contains(document.activeElement);
    if (turn !== latest) return;
    if (inUse) output.ariaBusy = "false";
    else show(views.answer(reply, state.page, turnTo));
  } catch (failure) {
    if (log && logged === question) logged = "";
    if (turn === latest) fail(failure, () => run({ ...options, unasked: false }));
  }
}

function go(changes, options = {}) {
  state = { ...state, ...changes };
  writeAddress(state, drafting);
  drafting = Boolean(options.typing);
  return run(options);
}

function ask(options) {
  const q = input.value.trim();
  return go({ q, page: 1 }, { ...options, unasked: options.unasked && q === state.q });
}

async function turnTo(page) {
  typing.flush();
  await go({ page });
  output.querySelector("[data-stop]")?.focus({ preventScroll: true });
  scrollTo(0, 0);
}

const defaultKb = () => (kbs.includes("default") ? "default" : kbs[0]);

function restore() {
  typing.cancel();
  drafting = false;
  state = readAddress();
  input.value = state.q;
  picker.value = state.kb || defaultKb();
  run();
}

function arrange(signedIn) {
  byId("sign-in").hidden = signedIn;
  byId("sign-out").hidden = !signedIn;
  byId("explain").hidden = true;
  input.form.hidden = !kbs.length;
  picker.hidden = kbs.length < 2;
  picker.replaceChildren(...kbs.map((name) => new Option(name)));
}

function signOut(reason = "") {
  setKey("");
  showSignedOut(reason);
}

function showSignedOut(reason = "") {
  begin();
  typing.cancel();
  document.title = "twofold";
  kbs = [];
  arrange(false);
  show(views.blank());
  byId("refusal").textContent = reason;
  byId("key").focus();
}

async function start() {
  const turn = begin();
  try {
    const names = await listKbs();
    if (turn !== latest) return;
    kbs = names;
  } catch (failure) {
    if (turn === latest) fail(failure, start);
    return;
  }
  arrange(true);
  if (!kbs.length) return show(views.noKbs());
  restore();
  input.focus();
}

const typing = watchTyping(input, {
  paused: () => input.value.trim() !== state.q && ask({ typing: true }),
  finished: () => ask({ log: true, unasked: true }),
});
bindKeys(input, output);

input.form.addEventListener("submit", (event) => {
  event.preventDefault();
  typing.cancel();
  ask({ log: true });
});
byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  setKey(byId("key").value);
  event.target.reset();
  start();
});
byId("sign-out").addEventListener("click", () => signOut());
byId("explain").addEventListener("click", () => {
  typing.flush();
  go({ explain: !state.explain });
});
picker.addEventListener("change", () => go({ kb: picker.value, page: 1 }));
output.addEventListener("click", (event) => event.target.closest("[data-stop]") && typing.flush());
addEventListener("online", () => retry?.again());
addEventListener("hashchange", () => takeKeyFromAddress() && start());
addEventListener("popstate", () => kbs.length && restore());
watchKey(() => {
  showSignedOut(); // Another key may not see what this one did.
  if (getKey()) start();
});

takeKeyFromAddress();
start();
