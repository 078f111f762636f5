// Health, counts, pending work and the Honcho backlog.
import { h } from "../core/dom.js";
import { number, t, term } from "../core/i18n.js";
import { call } from "../core/session.js";
import { badge } from "../parts/badges.js";
import { confirm } from "../parts/dialog.js";
import { button, changeButton } from "../parts/fields.js";
import { icon } from "../parts/icons.js";
import { notify, region } from "../parts/states.js";

export function healthPage() {
  const health = region(async () => {
    const status = await call("GET", "/status");
    const well = status.health === "ok";
    const { failed_deliveries, disabled_webhooks } = status;
    const waiting = { ...status.pending, failed_deliveries, disabled_webhooks };
    return [
      h(
        `div.banner.${well ? "good" : "bad"}`,
        icon(well ? "check" : "alert"),
        h("p", { role: "status" }, well ? t("health.ok") : status.health),
        button(t("health.refresh"), health.reload, { id: "refresh" }),
      ),
      h("section.stack", h("h2", t("health.stored")), tiles("count", status.counts)),
      h("section.stack", h("h2", t("health.pending")), tiles("pending", waiting)),
      honcho(status.honcho, health.reload),
    ];
  });
  return health;
}

function tiles(family, figures) {
  const tile = ([name, figure]) =>
    h(figure ? "div.card" : "div.card.zero", h("dt", term(family, name)), h("dd", number(figure)));
  return h("dl.tiles.figures", Object.entries(figures).map(tile));
}

function honcho(backlog, changed) {
  if (!backlog) {
    const title = h("h2.marks", "Honcho", badge("neutral", t("honcho.standalone")));
    return h("section.card.stack", title, h("p.hint", t("honcho.standalone.hint")));
  }
  const { unsent, purges, parked } = backlog;
  const refused = parked.reduce((sum, { messages }) => sum + messages, 0);
  const act = async () => {
    const { messages } = await call("POST", "/honcho/retry");
    notify(t("honcho.queued", { n: messages }));
  };
  const asked = { title: t("honcho.retry"), content: h("p", t("honcho.retry.effect")), act };
  const retry = async () => (await confirm({ ...asked, verb: t("retry") })) && changed();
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
