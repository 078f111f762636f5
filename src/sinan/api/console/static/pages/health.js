// Health, counts, pending work, the LLM and the Honcho backlog.
import { h } from "../core/dom.js";
import { number, t, term } from "../core/i18n.js";
import { call } from "../core/session.js";
import { badge, facts, modelBadge } from "../parts/badges.js";
import { confirm } from "../parts/dialog.js";
import { button, changeButton } from "../parts/fields.js";
import { banner, notify, region } from "../parts/states.js";

export function healthPage() {
  const health = region(async () => {
    const [status, learning] = await Promise.all([
      call("GET", "/status"),
      call("GET", "/learning"),
    ]);
    const { failed_deliveries, disabled_webhooks } = status;
    const waiting = { ...status.pending, failed_deliveries, disabled_webhooks };
    const found = concerns(status);
    const banners = found.length
      ? found.map((concern) => banner("bad", concern))
      : banner("good", { message: t("health.ok") });
    return [
      h("div.stack", { role: "status" }, banners),
      h("div.actions", button(t("health.refresh"), health.reload, { id: "refresh" })),
      h("section.stack", h("h2", t("health.stored")), tiles("count", status.counts)),
      h("section.stack", h("h2", t("health.pending")), tiles("pending", waiting)),
      llm(status, learning),
      honcho(status, health.reload),
    ];
  });
  return health;
}

const parkedIn = ({ parked }) => parked.reduce((sum, { messages }) => sum + messages, 0);

/** All that needs looking at. The status's `health` tells only one, and nothing of webhooks. */
function concerns(status) {
  const { health, honcho, honcho_problem, llm, pending } = status;
  const counted = (n, key) => n > 0 && { message: t(key, { n }) };
  const worded = /^Honcho refused \d+|^\d+ purge\(s\) are waiting|^Today's llm/;
  const other = !["ok", honcho_problem].includes(health) && !worded.test(health);
  return [
    other && { message: t("health.other"), said: health },
    honcho_problem && { message: t("health.honcho"), said: honcho_problem },
    honcho ? counted(parkedIn(honcho), "health.parked") : counted(pending.honcho, "health.purges"),
    counted(status.failed_deliveries, "health.failed"),
    counted(status.disabled_webhooks, "health.disabled"),
    llm && llm.tokens_today >= llm.daily_tokens && { message: t("health.spent") },
  ].filter(Boolean);
}

function llm({ llm, pending }, learning) {
  const card = (state, content) =>
    h("section.card.stack", { "aria-label": t("llm") }, h("h2.marks", t("llm"), state), content);
  if (!llm) return card(badge("neutral", t("embedder.off")), h("p.hint", t("llm.off.hint")));
  const { model, state, tokens_today: spent, daily_tokens: budget } = llm;
  return card(
    modelBadge(state),
    facts([
      [t("embedder.model"), h("code", model)],
      [t("llm.questions"), number(Math.max(pending.llm - learning.waiting, 0))],
      [t("llm.messages"), number(learning.waiting)],
      [t("llm.failed"), learning.failed > 0 && number(learning.failed)],
      [t("llm.spent"), t("llm.spent.of", { spent, budget })],
    ]),
  );
}

function tiles(family, figures) {
  const tile = ([name, figure]) =>
    h(figure ? "div.card" : "div.card.zero", h("dt", term(family, name)), h("dd", number(figure)));
  return h("dl.tiles.figures", Object.entries(figures).map(tile));
}

function honcho({ honcho: backlog, pending }, changed) {
  if (!backlog) {
    const title = h("h2.marks", "Honcho", badge("neutral", t("honcho.standalone")));
    return h(
      "section.card.stack",
      title,
      !pending.honcho && h("p.hint", t("honcho.standalone.hint")),
    );
  }
  const { unsent, purges, parked } = backlog;
  const refused = parkedIn(backlog);
  const act = async () => {
    const { messages } = await call("POST", "/honcho/retry");
    notify(t("honcho.queued", { n: messages }));
  };
  const asked = { title: t("honcho.retry"), content: h("p", t("honcho.retry.effect")), act };
  const retry = async () =>
    (await confirm({ ...asked, verb: t("retry"), reload: changed })) && changed();
  const cause = ({ cause, messages }) => h("p.marks", badge("bad", number(messages)), cause);
  return h(
    "section.stack",
    h("h2", t("honcho.backlog")),
    tiles("backlog", { unsent, purges, parked: refused }),
    refused > 0 &&
      h(
        "div.card.stack",
        parked.map(cause),
        h("div.actions", changeButton(t("honcho.retry"), retry)),
      ),
  );
}
