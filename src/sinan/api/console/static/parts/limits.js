// A peer's limits: whether it is a guest, has an end date or is quarantined.
import { h } from "../core/dom.js";
import { moment, t } from "../core/i18n.js";
import { call } from "../core/session.js";
import { badge } from "./badges.js";
import { confirm } from "./dialog.js";
import { changeButton } from "./fields.js";
import { notify } from "./states.js";

const pathOf = (peer) => `/peers/${peer}/access`;

export const limitsOf = (peer) => call("GET", pathOf(peer));

/** Of a peer's limits, or of a key. */
export const hasEnded = ({ expires_at }) =>
  Boolean(expires_at) && new Date(expires_at) <= new Date();

export const endOf = (limits) =>
  hasEnded(limits)
    ? badge("bad", t("keys.expired"))
    : limits.expires_at && moment(limits.expires_at);

export const limitBadges = ({ guest, quarantined }) =>
  (guest || quarantined) &&
  h(
    "div.marks",
    quarantined && badge("bad", t("peers.quarantined")),
    guest && badge("neutral", t("peers.guest")),
  );

export function quarantineButton(peer, { quarantined }, changed) {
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
      reload: changed,
      act: () => call("PUT", pathOf(peer), { body: { quarantined: !quarantined } }),
    });
    if (!done) return;
    notify(quarantined ? t("lift.done") : t("quarantine.done"));
    changed();
  };
  const kind = quarantined ? "plain" : "destructive";
  return changeButton(verb, change, {
    kind,
    id: `quarantine-${peer}`,
    "aria-label": `${verb}: ${peer}`,
  });
}
