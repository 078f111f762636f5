// One record in a list.
import { h } from "../core/dom.js";
import { t, term } from "../core/i18n.js";
import { authorBadge, memoryBadges, place, ruleBadge, when, writers } from "../parts/badges.js";

const styleOf = ({ state }) =>
  state === "note" ? ".note" : state && state !== "current" ? ".past" : "";

const citation = ({ document, heading }) => (heading ? `${document} > ${heading}` : document);

export const byline = (record) =>
  h(
    "div.byline",
    record.owner_peer && writers(record),
    h("span.type", record.state === "note" ? term("state", "note") : term("type", record.type)),
    record.document && h("span.place", { dir: "auto" }, citation(record)),
    record.session && place(record.session),
    record.created_at && when(record.occurred_at ?? record.created_at),
  );

export const marks = (record) =>
  h("div.marks", ruleBadge(record), record.type === "memory" && memoryBadges(record));

/** With `open`, the text is a button. Its id lets the focus return to it after a reload. */
export const wording = (record, open, id) =>
  h(
    `${open ? "button" : "p"}.wording${styleOf(record)}`,
    { id, type: open && "button", onclick: open, dir: "auto" },
    h(record.text === record.passage ? "span.passage" : "span", record.text),
  );

export const quoted = (record) => h("blockquote", { dir: "auto" }, record.text);

/** What a retraction and its note have to do with each other. */
export const retractionHint = ({ state, retraction_reason: reason, retraction_author: author }) =>
  state === "note"
    ? h("p.hint", t("note.hint"))
    : reason &&
      h(
        "p.hint",
        { dir: "auto" },
        t("note.reason", { reason }),
        author && [" ", authorBadge(author)],
      );

/** A memory is shown whole, since a part of one may say something else. */
const matched = (record) =>
  record.type !== "memory" && record.passage ? { ...record, text: record.passage } : record;

export const recordCard = (record, open, ...rest) =>
  h(
    "li.record",
    byline(record),
    wording(matched(record), open, `record-${record.id}`),
    record.type === "memory" && record.passage && h("p.hint", { dir: "auto" }, record.passage),
    retractionHint(record),
    marks(record),
    rest,
  );
