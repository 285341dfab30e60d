const PAUSE_MS = 150;
const FINISHED_MS = 2500;

// Tells a pause between keys from the end of a question.
export function watchTyping(input, { paused, finished }) {
  let timers = [];

  function cancel() {
    timers.forEach(clearTimeout);
    timers = [];
  }

  function flush() {
    if (!timers.length) return;
    cancel();
    finished();
  }

  function typed(event) {
    cancel();
    if (!event.isComposing) timers = [setTimeout(paused, PAUSE_MS), setTimeout(flush, FINISHED_MS)];
  }

  input.addEventListener("input", typed);
  input.addEventListener("compositionend", typed);
  return { cancel, flush };
}
