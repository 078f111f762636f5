// The small marks that say whose a record is, who reads it, and how it stands.
import { h } from "../core/dom.js";
import { day, list, moment, t, term } from "../core/i18n.js";
import { session } from "../core/session.js";
import { icon } from "./icons.js";

// Steps of the golden angle keep the colours of a workspace's peers apart.
export const hueOf = (peer) => (200 + 137.5 * session.peers.indexOf(peer)) % 360;

export const avatar = (peer) =>
  h("span.avatar", { "--hue": hueOf(peer), "aria-hidden": "true" }, peer[0].toUpperCase());

export const who = (peer) =>
  peer
    ? h("span.who", avatar(peer), h("span", peer))
    : h("span.who", h("span.avatar.nobody", icon("workspace")), t("viewer.nobody"));

/** A record's owner, and who wrote its text if that is someone else. */
export function writers({ owner_peer, author, state }) {
  // A null author is an erased peer in a whole memory, and the owner in a block.
  const by = author ?? (state ? "(erased)" : owner_peer);
  return [who(owner_peer), by !== owner_peer && authorBadge(by)];
}

export function authorBadge(author) {
  const other = {
    "(operator)": t("author.operator"),
    "(llm)": t("author.llm"),
    "(erased)": t("author.erased"),
  };
  const label = Object.hasOwn(other, author) ? other[author] : t("author.peer", { peer: author });
  return badge("accent", icon("pen"), label);
}

export const place = (name) => h("span.place", `#${name}`);

export const when = (time) => h("time", { datetime: time, title: moment(time) }, day(time));

export const badge = (tone, ...content) => h(`span.badge.${tone}`, content);

export function ruleBadge({ visibility, allowed_peers, allowed_groups }) {
  const named = [...allowed_peers, ...allowed_groups.map((group) => `@${group}`)];
  const shown = named.length > 3 ? [...named.slice(0, 3), "…"] : named;
  const label = term("visibility", visibility) + (named.length ? ` + ${list(shown)}` : "");
  return badge(visibility === "private" ? "secret" : "neutral", icon(visibility), label);
}

export const stateBadge = ({ state }) =>
  badge(state === "current" ? "good" : "neutral", term("state", state));

const MODEL_TONES = { ready: "good", loading: "warn", failed: "bad" };

export const modelBadge = (state) =>
  badge(MODEL_TONES[state] ?? "neutral", term("embedder", state));

export const memoryBadges = (memory) => [
  !["current", "note"].includes(memory.state) && badge("warn", term("state", memory.state)),
  memory.updated_by && badge("warn", t("record.outdated")),
  memory.version > 1 && badge("neutral", t("record.version", { version: memory.version })),
  memory.about && badge("neutral", t("record.about", { peer: memory.about })),
  memory.pinned && badge("accent", t("record.pinned")),
  memory.scope && badge("code", memory.scope),
  memory.evidence_fresh && badge("good", icon("check"), t("record.verified")),
  memory.verify_result === "fail" && badge("bad", t("record.failed")),
  memory.guard_trigger && badge("warn", t("record.guard")),
  memory.suspicious && badge("bad", icon("alert"), t("record.suspicious")),
];

/** Label and value pairs, less those with no value. */
export const facts = (pairs) =>
  h(
    "dl.facts",
    pairs
      .filter(([, value]) => value != null && value !== false && value.length !== 0)
      .map(([label, value]) => [h("dt", label), h("dd", value)]),
  );
