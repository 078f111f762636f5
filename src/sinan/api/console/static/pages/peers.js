// Lists the workspace's peers with their limits, and quarantines one or lifts that.
import { h } from "../core/dom.js";
import { moment, t } from "../core/i18n.js";
import { call, openWorkspace, session } from "../core/session.js";
import { badge, who } from "../parts/badges.js";
import { confirm } from "../parts/dialog.js";
import { changeButton } from "../parts/fields.js";
import { empty, notify, pager, region } from "../parts/states.js";

const PAGE_SIZE = 25;

export function peersPage() {
  let page = 1;
  const turnTo = (to) => {
    page = to;
    peers.reload();
  };
  const peers = region(async () => {
    await openWorkspace(session.workspace, session.peer);
    const load = async (peer) => row(peer, await call("GET", pathOf(peer)), peers.reload);
    const shown = session.peers.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE);
    const rows = await Promise.all(shown.map(load));
    const titles = [t("keys.peer"), t("peers.limits"), t("peers.ends")];
    const head = titles.map((title) => h("th", { scope: "col" }, title));
    const table = h("table.list", h("thead", h("tr", head, h("td"))), h("tbody", rows));
    return [
      rows.length
        ? h("div.card.scrolls", table)
        : empty("peers", t("peers.none"), t("peers.none.hint")),
      pager({ page, pages: Math.ceil(session.peers.length / PAGE_SIZE) }, turnTo),
    ];
  });
  return peers;
}

const pathOf = (peer) => `/peers/${peer}/access`;

function row(peer, { guest, expires_at, quarantined }, changed) {
  const expired = expires_at && new Date(expires_at) <= new Date();
  const limits = [
    quarantined && badge("bad", t("peers.quarantined")),
    guest && badge("neutral", t("peers.guest")),
  ];
  const verb = quarantined ? t("lift") : t("quarantine");
  const effects = quarantined
    ? [t("lift.effect")]
    : [t("quarantine.hides"), t("quarantine.tells"), t("quarantine.keeps", { peer })];
  const change = async () => {
    const done = await confirm({
      title: quarantined ? t("lift.title", { peer }) : t("quarantine.title", { peer }),
      content: effects.map((effect) => h("p", effect)),
      verb,
      danger: !quarantined,
      act: () => call("PUT", pathOf(peer), { body: { quarantined: !quarantined } }),
    });
    if (!done) return;
    notify(quarantined ? t("lift.done") : t("quarantine.done"));
    changed();
  };
  const kind = quarantined ? "plain" : "destructive";
  const attributes = { kind, id: `quarantine-${peer}`, "aria-label": `${verb}: ${peer}` };
  return h(
    "tr",
    h("th", { scope: "row" }, who(peer)),
    h("td", limits.some(Boolean) ? h("div.marks", limits) : "–"),
    h("td", expired ? badge("bad", t("keys.expired")) : expires_at ? moment(expires_at) : "–"),
    h("td", changeButton(verb, change, attributes)),
  );
}
