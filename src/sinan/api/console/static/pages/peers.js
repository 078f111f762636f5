// Lists the workspace's peers with their limits.
import { h } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { pageState } from "../core/page-state.js";
import { refreshLists, session } from "../core/session.js";
import { who } from "../parts/badges.js";
import { endOf, limitBadges, limitsOf, quarantineButton } from "../parts/limits.js";
import { empty, pagedRegion } from "../parts/states.js";
import { table } from "../parts/table.js";

const PAGE_SIZE = 25;

const shown = pageState("peers", { page: 1 });

export function peersPage() {
  const read = async (page) => {
    await refreshLists();
    const items = session.peers.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE);
    return { items, page, pages: Math.ceil(session.peers.length / PAGE_SIZE) };
  };
  const row = async (peer) => {
    const limits = await limitsOf(peer);
    return [
      h("a", { href: `#/peers/${peer}` }, who(peer)),
      limitBadges(limits),
      endOf(limits),
      quarantineButton(peer, limits, peers.reload),
    ];
  };
  const titles = [t("keys.peer"), t("peers.limits"), t("peers.ends")];
  const peers = pagedRegion(shown(), read, async ({ items }) =>
    items.length
      ? table(titles, await Promise.all(items.map(row)))
      : empty("peers", t("peers.none"), t("peers.none.hint")),
  );
  return peers;
}
