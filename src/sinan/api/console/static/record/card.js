// One record in a list.
import { h } from "../core/dom.js";
import { term } from "../core/i18n.js";
import { memoryBadges, place, ruleBadge, when, who } from "../parts/badges.js";

const PAST = ["overridden", "superseded", "retracted", "withdrawn", "folded", "forgotten"];

export const byline = (record) =>
  h(
    "div.byline",
    record.owner_peer && who(record.owner_peer),
    h("span.type", term("type", record.type)),
    record.session && place(record.session),
    record.created_at && when(record.occurred_at ?? record.created_at),
  );

export const marks = (record) =>
  h("div.marks", ruleBadge(record), record.type === "memory" && memoryBadges(record));

/** With `open`, the text is a button. Its id lets the focus return to it after a reload. */
export const wording = (record, open, id) =>
  h(
    `${open ? "button" : "p"}.wording${PAST.includes(record.state) ? ".past" : ""}`,
    { id, type: open && "button", onclick: open, dir: "auto" },
    h("span", record.text),
  );

export const recordCard = (record, open, ...rest) =>
  h("li.record", byline(record), wording(record, open, `record-${record.id}`), marks(record), rest);
