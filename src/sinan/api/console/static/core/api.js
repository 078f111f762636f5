// Requests to the public API. The key travels in a header, and nowhere else.
import { t } from "./i18n.js";
import { explainRefusal } from "./wording.js";

const ROOT = new URL("../../", import.meta.url);
const MOST_PAGES = 10;

let keyEnded = () => {};

export function whenKeyEnds(listener) {
  keyEnded = listener;
}

export class Refusal extends Error {
  constructor(status, { message, said }) {
    super(message);
    Object.assign(this, { status, said });
  }
}

/** What the server answers to a stale If-Match, for a change that the console itself finds. */
export const changedSince = () => new Refusal(412, explainRefusal(412));

export const isConflict = ({ status }) => [409, 412].includes(status);

/** Whether a change that failed this way may have been made all the same. */
export const isUncertain = ({ status }) => status < 400 || status >= 500;

/** For `catch`: gives null in place of a refusal with one of these statuses. */
export const unless =
  (...statuses) =>
  (error) =>
    statuses.includes(error.status) ? null : Promise.reject(error);

export const request = async (...asked) => (await requestWithHeaders(...asked)).body;

/** Gives `{body, headers}`. Options that are null or empty are left out of the query. */
export async function requestWithHeaders(key, method, path, options = {}) {
  const { peer, body, ifMatch, query = {} } = options;
  const url = new URL(path, ROOT);
  for (const [name, value] of Object.entries(query)) {
    if (value != null && value !== "") url.searchParams.set(name, value);
  }
  const headers = { Authorization: `Bearer ${key}` };
  if (peer) headers["Sinan-Peer"] = peer;
  if (ifMatch) headers["If-Match"] = ifMatch;
  const isJson = body && !(body instanceof FormData);
  if (isJson) headers["Content-Type"] = "application/json";
  const sent = { method, headers, body: isJson ? JSON.stringify(body) : body };
  const answer = await fetch(url, { ...sent, cache: "no-store", credentials: "omit" }).catch(() => {
    throw new Refusal(0, { message: t("error.unreachable") });
  });
  const found = await answer.json().catch(() => null);
  if (answer.status === 204 || (answer.ok && found))
    return { body: found, headers: answer.headers };
  if (answer.status === 401) keyEnded();
  const { status } = answer;
  const foreign = { message: t("error.status", { status }) };
  throw new Refusal(status, found?.detail ? explainRefusal(status, found.detail) : foreign);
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
