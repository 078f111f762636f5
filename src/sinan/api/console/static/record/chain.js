// A memory's history: its versions, what it replaced and what replaced it.
import { h } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { stateBadge, when, writers } from "../parts/badges.js";
import { changeButton } from "../parts/fields.js";
import { wording } from "./card.js";
import { mayCorrect } from "./changes.js";

/** `restore` gets an earlier version of the memory that is shown. */
export function chainSection(chain, shown, show, restore) {
  // Version 0 arrived late, and never held.
  const mayRestore = ({ id, state, version }) =>
    id === shown.id &&
    state === "overridden" &&
    version > 0 &&
    shown.state === "current" &&
    mayCorrect(shown);
  const step = (memory) =>
    h(
      "li",
      { "aria-current": memory === shown && "true" },
      wording(memory, memory.id === shown.id ? null : () => show(memory.id)),
      h(
        "div.byline",
        stateBadge(memory),
        writers(memory),
        when(memory.occurred_at),
        mayRestore(memory) &&
          changeButton(t("restore"), () => restore(memory), {
            kind: "chip",
            "aria-label": t("restore.label", { version: memory.version }),
          }),
      ),
    );
  const alone = chain.length === 1 && shown.state === "current";
  return h(
    "section",
    h("h3", t("chain")),
    alone ? h("p.hint", t("chain.none")) : h("ol.chain", chain.map(step)),
    shown.state === "withdrawn" && h("p.hint", t("chain.hidden")),
  );
}
