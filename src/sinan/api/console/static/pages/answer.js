// What one viewer gets for a question: the route plan, the blocks, and the text for the prompt.
import { h } from "../core/dom.js";
import { t, term } from "../core/i18n.js";
import { relevance } from "../core/wording.js";
import { badge, facts, place, who } from "../parts/badges.js";
import { icon } from "../parts/icons.js";
import { banner, empty, problem, serverWarning } from "../parts/states.js";
import { byline, wording } from "../record/card.js";
import { openRecord } from "../record/drawer.js";

const LEADS_SHOWN = 4;

export const blocksOf = ({ low_confidence, blocks }) =>
  low_confidence ? [low_confidence] : blocks;

/** `differences` has the blocks that the answer beside it lacks. */
export function answerColumn({ peer, audience, plan, context, error }, differences, changed) {
  const name = peer ?? t("viewer.nobody");
  const column = (size, ...content) =>
    h(
      "section.card.answer",
      { "aria-label": name },
      h("header", h("h2", who(peer)), size),
      content,
    );
  if (error) return column(null, problem(error));

  const blocks = blocksOf(context);
  const item = (block) => {
    const open = block.owner_peer ? () => openRecord(block, peer, changed) : null;
    const later = blocks.find(({ id }) => id === block.updated_by);
    return blockItem(block, peer, open, later, differences.get(block.id));
  };
  const size = [t("ask.blocks", { n: blocks.length }), t("ask.tokens", { n: context.tokens })];
  return column(
    h("span.hint", size.join(" · ")),
    plan.peers.length + plan.sessions.length > 0 && routePlan(plan),
    context.degraded.map((part) => degraded(part, context.warnings)),
    context.warnings
      .filter((said) => !context.degraded.includes(said.split(":")[0]))
      .map(serverWarning),
    blocks.length
      ? h("ol.records", blocks.map(item))
      : audience
        ? empty("session", t("ask.unsayable", { audience }), t("ask.unsayable.hint"))
        : empty("ask", t("ask.nothing"), t("ask.nothing.hint")),
    context.text !== "" && h("details", h("summary", t("ask.prompt")), h("pre", context.text)),
  );
}

function degraded(part, warnings) {
  const said = warnings.filter((each) => each.startsWith(`${part}:`)).join("\n");
  return banner("warn", { message: t("ask.degraded", { parts: part }), said: said || null });
}

function differenceBadge({ peer, readable }) {
  const other = { peer: peer ?? t("viewer.nobody") };
  return readable
    ? badge("neutral.difference", t("ask.lower", other))
    : badge("accent.difference", t("ask.only", other));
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

function blockItem(block, peer, open, later, difference) {
  const head = byline(block);
  if (difference) head.append(differenceBadge(difference));
  return h(
    difference?.readable === false ? "li.record.only" : "li.record",
    head,
    wording({ text: block.text || block.id }, open, `block-${peer}-${block.id}`),
    later && h("p.hint.later", { dir: "auto" }, t("ask.later", { text: later.text })),
    h(
      "div.marks",
      block.access && badge("good", icon("eye"), term("reason", block.access)),
      block.updated_by && badge("warn", t("record.outdated")),
      block.excerpt && badge("neutral", t("ask.excerpt")),
      h("span.hint", relevance(block.reason)),
    ),
  );
}
