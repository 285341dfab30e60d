// Servers behind different path prefixes share an origin, and must not share a key.
const NAME = `twofold.key:${location.pathname}`;

// A browser may refuse storage. The key then lasts as long as the page.
function stored(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

let key = stored((storage) => storage.getItem(NAME)) ?? "";

export const getKey = () => key;

export function setKey(value) {
  key = value.trim();
  stored((storage) => (key ? storage.setItem(NAME, key) : storage.removeItem(NAME)));
}

export function takeKeyFromAddress() {
  const given = new URLSearchParams(location.hash.slice(1)).get("key");
  if (given === null) return false;
  setKey(given);
  history.replaceState(null, "", location.pathname + location.search);
  return true;
}
