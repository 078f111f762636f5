// A memory's history: its versions, what it replaced and what replaced it.
import { h } from "../core/dom.js";
import { t, term } from "../core/i18n.js";
import { badge, when } from "../parts/badges.js";
import { wording } from "./card.js";

export function chainSection(chain, shown, show) {
  const step = (memory) =>
    h(
      "li",
      { "aria-current": memory === shown && "true" },
      wording(memory, memory.id === shown.id ? null : () => show(memory.id)),
      h(
        "div.byline",
        badge(memory.state === "current" ? "good" : "neutral", term("state", memory.state)),
        h("span", memory.author),
        when(memory.occurred_at),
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
