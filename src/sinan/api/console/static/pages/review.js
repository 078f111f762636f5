// Disputes, open questions and duplicates, with the means to settle them.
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
import { answerButtons, holdsButton } from "../record/settling.js";

export function reviewPage() {
  const peer = session.peer;
  const changed = () => review.reload();
  const card = (memory, buttons = []) =>
    recordCard(
      memory,
      () => openRecord(memory, peer, changed),
      buttons.some(Boolean) && h("div.actions", buttons),
    );
  const side = (memory, rival) =>
    card(memory, [
      holdsButton(memory, rival, changed),
      ...correctionButtons(memory, peer, changed),
    ]);
  const dispute = ({ earlier, later }) =>
    h("ul.card.records.sides.dispute", side(earlier, later), side(later, earlier));
  const question = ({ earlier, later }) => {
    const { ticks, footer } = answerButtons(later, earlier, changed);
    const olds = earlier.map((memory, place) => card(memory, [ticks[place]]));
    const last = card(later);
    last.querySelector(".byline").append(badge("accent", t("review.later")));
    return h("div.card.duplicate.doubt", h("ul.records.sides", olds, last), footer);
  };
  const duplicate = (group) => {
    const { members, mixed_premises } = group;
    const offered = (memory) => card(memory, [mergeButton(memory, members, changed)]);
    return h(
      "div.card.duplicate",
      h("ul.records.sides", members.map(offered)),
      !canMerge(group) &&
        h("p.hint.footnote", mixed_premises ? t("duplicates.scopes") : t("duplicates.apart")),
    );
  };
  const review = region(async () => {
    const [disputes, questions, duplicates] = await Promise.all([
      call("GET", "/disputes", { peer }),
      call("GET", "/questions", { peer }),
      call("POST", "/maintain/duplicates", { peer }),
    ]);
    // Memories that agree and cannot be merged leave nothing to decide.
    const { true: open = [], false: apart = [] } = Object.groupBy(duplicates.groups, canMerge);
    const agreeing =
      apart.length > 0 &&
      h(
        "details",
        h("summary", t("duplicates.agree", { n: apart.length })),
        h("div.stack", apart.map(duplicate)),
      );
    const total = duplicates.total - apart.length;
    return [
      section("disputes", disputes, disputes.items.map(dispute)),
      section("questions", questions, questions.items.map(question)),
      section("duplicates", { ...duplicates, total }, open.map(duplicate), agreeing),
    ];
  });
  return [!peer && h("p.hint", t("viewer.nobody.hint")), review];
}

const section = (name, { total, examined }, cards, ...rest) =>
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
    cards.length > 0 && h("p.hint", t("review.examined", { n: examined })),
    total > cards.length && h("p.hint", t("more", { n: total - cards.length })),
    rest,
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

const canMerge = ({ members }) => new Set(members.map(sharing)).size < members.length;

// Offered where it can work: memories fold only within one owner, scope and rule.
function mergeButton(survivor, members, changed) {
  const peer = writerFor(survivor);
  const others = members.filter((each) => each !== survivor && sharing(each) === sharing(survivor));
  if (peer !== survivor.owner_peer || !others.length) return null;
  const versions = () => versionsOf([survivor, ...others], peer);
  const act = async () => {
    const body = { ids: others.map(({ id }) => id), into: survivor.id, dry_run: false };
    body.if_versions = await versions();
    const { folded, blocked } = await call("POST", "/maintain/merge", { peer, body });
    if (!folded.length) throw new Error(term("blocked", blocked[0].reason));
    notify(t("merge.done", { n: folded.length }));
  };
  const content = [quoted(survivor), h("p", t("merge.effect", { n: others.length, peer }))];
  const load = () => versions().then(() => ({ content, act }));
  const asked = { title: t("merge.title"), verb: t("merge"), load, reload: changed };
  return changeButton(t("merge.keep"), async () => (await confirm(asked)) && changed());
}
