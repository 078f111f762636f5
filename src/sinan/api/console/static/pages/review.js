// Disputes and duplicates, with the means to settle them.
import { h } from "../core/dom.js";
import { number, t, term } from "../core/i18n.js";
import { call, session } from "../core/session.js";
import { badge } from "../parts/badges.js";
import { confirm } from "../parts/dialog.js";
import { changeButton } from "../parts/fields.js";
import { empty, notify, region } from "../parts/states.js";
import { quoted, recordCard } from "../record/card.js";
import { correctionButtons } from "../record/changes.js";
import { openRecord } from "../record/drawer.js";
import { versionsOf, writerFor } from "../record/reading.js";

export function reviewPage() {
  const peer = session.peer;
  const changed = () => review.reload();
  const card = (memory, buttons) =>
    recordCard(
      memory,
      () => openRecord(memory, peer, changed),
      buttons.some(Boolean) && h("div.actions", buttons),
    );
  const dispute = ({ earlier, later }) =>
    h(
      "ul.card.records.sides.dispute",
      [earlier, later].map((memory) => card(memory, correctionButtons(memory, peer, changed))),
    );
  const duplicate = ({ members, mixed_premises }) => {
    const offers = members.map((memory) => mergeButton(memory, members, changed));
    return h(
      "div.card.duplicate",
      h(
        "ul.records.sides",
        members.map((memory, place) => card(memory, [offers[place]])),
      ),
      !(offers.some(Boolean) || session.me.read_only) &&
        h("p.hint.footnote", mixed_premises ? t("duplicates.scopes") : t("duplicates.apart")),
    );
  };
  const review = region(async () => {
    const [disputes, duplicates] = await Promise.all([
      call("GET", "/disputes", { peer }),
      call("POST", "/maintain/duplicates", { peer }),
    ]);
    return [
      section("disputes", disputes, disputes.items.map(dispute)),
      section("duplicates", duplicates, duplicates.groups.map(duplicate)),
    ];
  });
  return [!peer && h("p.hint", t("viewer.nobody.hint")), review];
}

const section = (name, { total, examined }, cards) =>
  h(
    "section.stack",
    h(
      "div",
      h("h2.marks", term("review", name), badge(total ? "accent" : "neutral", number(total))),
      h("p.hint", term("review.lead", name)),
    ),
    cards.length
      ? cards
      : empty("check", term("review.none", name), t("review.examined", { n: examined })),
    total > cards.length && h("p.hint", t("more", { n: total - cards.length })),
  );

const sharing = (memory) =>
  JSON.stringify([
    memory.owner_peer,
    memory.scope,
    memory.visibility,
    memory.visibility === "session" && memory.session,
    memory.allowed_peers.toSorted(),
    memory.allowed_groups.toSorted(),
  ]);

// Offered where it can work: memories fold only within one owner, scope and rule.
function mergeButton(survivor, members, changed) {
  const peer = writerFor(survivor);
  const others = members.filter((each) => each !== survivor && sharing(each) === sharing(survivor));
  if (peer !== survivor.owner_peer || !others.length) return null;
  const act = async () => {
    const body = { ids: others.map(({ id }) => id), into: survivor.id, dry_run: false };
    body.if_versions = await versionsOf([survivor, ...others]);
    const { folded, blocked } = await call("POST", "/maintain/merge", { peer, body });
    if (!folded.length) throw new Error(term("blocked", blocked[0].reason));
    notify(t("merge.done", { n: folded.length }));
  };
  const content = [quoted(survivor), h("p", t("merge.effect", { n: others.length, peer }))];
  const asked = { title: t("merge.title"), content, verb: t("merge"), act, reload: changed };
  return changeButton(t("merge.keep"), async () => (await confirm(asked)) && changed());
}
