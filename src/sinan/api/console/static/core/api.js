// Requests to the public API. The key travels in a header, and nowhere else.
import { t } from "./i18n.js";

const ROOT = new URL("../../", import.meta.url);
const MOST_PAGES = 10;

let keyEnded = () => {};

export function whenKeyEnds(listener) {
  keyEnded = listener;
}

export class Refusal extends Error {
  constructor(status, detail) {
    const problem = ({ loc, msg }) => `${loc.slice(1).join(".")}: ${msg}`;
    super(Array.isArray(detail) ? detail.map(problem).join("\n") : detail);
    this.status = status;
  }
}

/** Options that are null or empty are left out of the query. */
export async function request(key, method, path, { peer, body, query = {} } = {}) {
  const url = new URL(path, ROOT);
  for (const [name, value] of Object.entries(query)) {
    if (value != null && value !== "") url.searchParams.set(name, value);
  }
  const headers = { Authorization: `Bearer ${key}` };
  if (peer) headers["Sinan-Peer"] = peer;
  if (body) headers["Content-Type"] = "application/json";
  const sent = { method, headers, body: body && JSON.stringify(body) };
  const answer = await fetch(url, { ...sent, cache: "no-store", credentials: "omit" }).catch(() => {
    throw new Refusal(0, t("error.unreachable"));
  });
  if (answer.status === 204) return null;
  const found = await answer.json().catch(() => null);
  if (answer.ok && found) return found;
  if (answer.status === 401) keyEnded();
  throw new Refusal(answer.status, found?.detail ?? t("error.status", { status: answer.status }));
}

/** The ids in the first thousand items of a list. `read` takes the query for one page. */
export async function idsOf(read) {
  const ids = [];
  for (let page = 1, pages = 1; page <= Math.min(pages, MOST_PAGES); page++) {
    const found = await read({ page, size: 100 });
    ids.push(...found.items.map((item) => item.id));
    pages = found.pages;
  }
  return ids;
}
