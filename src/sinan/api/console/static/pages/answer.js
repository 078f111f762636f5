// What one viewer gets for a question: the route plan, the blocks, and the text for the prompt.
import { h } from "../core/dom.js";
import { list, t, term } from "../core/i18n.js";
import { badge, facts, place, who } from "../parts/badges.js";
import { icon } from "../parts/icons.js";
import { empty, problem, warning } from "../parts/states.js";
import { byline, wording } from "../record/card.js";
import { openRecord } from "../record/drawer.js";
import { relevance } from "./relevance.js";

const LEADS_SHOWN = 4;

/** `other` is the answer beside it, if there is one. */
export function answerColumn({ peer, plan, context, error }, other, changed) {
  const name = peer ?? t("viewer.nobody");
  const column = (size, ...content) =>
    h(
      "section.card.answer",
      { "aria-label": name },
      h("header", h("h2", who(peer)), size),
      content,
    );
  if (error) return column(null, problem(error));

  const blocks = context.low_confidence ? [context.low_confidence] : context.blocks;
  const theirs = other?.context && new Set(other.context.blocks.map((block) => block.id));
  const item = (block) => {
    const open = block.owner_peer ? () => openRecord(block, peer, changed) : null;
    return blockItem(block, peer, open, Boolean(theirs) && !theirs.has(block.id));
  };
  const size = [t("ask.blocks", { n: blocks.length }), t("ask.tokens", { n: context.tokens })];
  return column(
    h("span.hint", size.join(" · ")),
    plan.peers.length + plan.sessions.length > 0 && routePlan(plan),
    context.degraded.length > 0 && warning(t("ask.degraded", { parts: list(context.degraded) })),
    context.warnings.map(warning),
    blocks.length
      ? h("ol.records", blocks.map(item))
      : empty("ask", t("ask.nothing"), t("ask.nothing.hint")),
    context.text !== "" && h("details", h("summary", t("ask.prompt")), h("pre", context.text)),
  );
}

function routePlan({ entities, sessions, peers }) {
  const leads = (found, show) => {
    const lead = ({ id, score, records }) =>
      h(
        "span.route",
        { "--share": score / found[0].score, title: t("records.count", { n: records }) },
        show(id),
      );
    const rest = found.length - LEADS_SHOWN;
    const more = rest > 0 ? [h("span.hint", `+${rest}`)] : [];
    return [...found.slice(0, LEADS_SHOWN).map(lead), ...more];
  };
  return h(
    "div.plan",
    h("h3", t("plan")),
    facts([
      [t("plan.entities"), entities.map((name) => badge("accent", name))],
      [t("plan.sessions"), leads(sessions, place)],
      [t("plan.peers"), leads(peers, who)],
    ]),
  );
}

function blockItem(block, peer, open, onlyHere) {
  const head = byline(block);
  if (onlyHere) head.append(badge("accent", t("ask.only")));
  return h(
    onlyHere ? "li.record.only" : "li.record",
    head,
    wording({ text: block.text || block.id }, open, `block-${peer}-${block.id}`),
    h(
      "div.marks",
      block.access && badge("good", icon("eye"), term("reason", block.access)),
      block.updated_by && badge("warn", t("record.outdated")),
      block.excerpt && badge("neutral", t("ask.excerpt")),
      h("span.hint", relevance(block.reason)),
    ),
  );
}
