// The choice of whether a change covers a memory's lineage, and what it leaves readable.
import { fill, h } from "../core/dom.js";
import { t, term } from "../core/i18n.js";
import { isManager, session } from "../core/session.js";
import { ruleBadge, stateBadge, writers } from "../parts/badges.js";
import { checkbox } from "../parts/fields.js";
import { wording } from "./card.js";

export const mayManage = (record) => isManager() || record.owner_peer === session.me.peer;

const item = (memory, control) =>
  memory.text
    ? h(
        "li",
        wording({ text: memory.text }),
        h("div.byline", writers(memory), stateBadge(memory), ruleBadge(memory)),
        control,
      )
    : h("li", h("code", memory.id));

/** Each memory may have one of the `controls`. */
export const memoryList = (title, memories, controls = []) =>
  memories.length > 0 &&
  h(
    "section.linked",
    { "aria-label": title },
    h("p", title),
    h(
      "ul",
      { tabindex: 0, "aria-label": title },
      memories.map((memory, place) => item(memory, controls[place])),
    ),
  );

/** `change` is `erase` or `narrow`. `chosen()` gives the request's `lineage`. */
export function lineageChoice(change, { record, linked }) {
  const element = h("div.stack");
  element.chosen = () => record.type === "memory" && choice.control.checked;
  const preview = h("div.stack");
  const draw = () => {
    const isTaken = (memory) => memory.follows || (element.chosen() && mayManage(memory));
    const left = linked.filter((memory) => !isTaken(memory));
    fill(
      preview,
      memoryList(term("lineage.taken", change), linked.filter(isTaken)),
      memoryList(term("lineage.left", change), left),
      element.chosen() && h("p.hint", isManager() ? t("lineage.hidden") : t("lineage.unlisted")),
    );
  };
  const choice = checkbox(term("lineage", change), { checked: true, onchange: draw });
  if (record.type !== "memory") return element;
  draw();
  return fill(element, choice, preview);
}

/** What the answer to a change says is still readable, with the text of those that were listed. */
export function stillReadable(change, headers, { linked }) {
  const ids = headers.get("Sinan-Still-Readable")?.split(", ") ?? [];
  const memories = ids.map((id) => linked.find((memory) => memory.id === id) ?? { id });
  return memoryList(term("lineage.still", change), memories);
}
