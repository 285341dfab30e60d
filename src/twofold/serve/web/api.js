import { getKey } from "./key.js";

export const PAGE_SIZE = 8;
const PATIENCE_MS = 30_000;

// `status` is 0 when no usable reply came.
class Failure extends Error {
  constructor(status, detail = "", retryAfter = 0) {
    super(detail);
    Object.assign(this, { status, retryAfter });
  }
}

async function get(path, options = {}) {
  // A header cannot carry other characters, and no key has them.
  if (/[^ -~]/.test(getKey())) throw new Failure(401);
  const signal = AbortSignal.timeout(PATIENCE_MS);
  const reply = await fetch(path, { headers: { "x-api-key": getKey() }, signal, ...options }).catch(() => null);
  if (!reply) throw new Failure(0);
  const body = await reply.json().catch(() => null);
  if (!reply.ok) throw new Failure(reply.status, body?.detail, Number(reply.headers.get("retry-after")) || 0);
  if (!body) throw new Failure(0);
  return body;
}

export const listKbs = async () => (await get("api/kb")).kbs;

export function search({ kb, q, page, explain }, { typing = false, log = false }) {
  const parameters = new URLSearchParams({ q, size: PAGE_SIZE, page, snippets: true, explain, log });
  if (typing) parameters.set("rerank", "light");
  // A question still reaches the log when its asker leaves by a citation.
  return get(`api/kb/${encodeURIComponent(kb)}/search?${parameters}`, { keepalive: log });
}
