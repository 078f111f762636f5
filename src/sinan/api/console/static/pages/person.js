// One peer: its limits, its profile as the viewer may read that, and erasing it.
import { h } from "../core/dom.js";
import { list, number, t, term } from "../core/i18n.js";
import { call, session, viewAs } from "../core/session.js";
import { authorBadge, badge, facts, place, when, who } from "../parts/badges.js";
import { confirm } from "../parts/dialog.js";
import { button, changeButton, checkbox, field, select } from "../parts/fields.js";
import { endOf, limitBadges, limitsOf, quarantineButton } from "../parts/limits.js";
import { empty, notify, region } from "../parts/states.js";
import { wording } from "../record/card.js";
import { openRecord } from "../record/drawer.js";
import { browse } from "./records.js";

export function personPage(person) {
  const viewer = session.peer;
  const changed = () => [head, profile].forEach((part) => part.reload());
  const head = region(async () => {
    const limits = await limitsOf(person);
    return [
      facts([
        [t("peers.limits"), limitBadges(limits)],
        [t("peers.ends"), endOf(limits)],
      ]),
      h(
        "div.actions",
        button(t("person.records"), () => browse({ owner: person })),
        quarantineButton(person, limits, changed),
        changeButton(t("person.erase"), () => erase(person, changed), { kind: "destructive" }),
      ),
    ];
  });
  let pages = 1;
  const showMore = () => {
    pages++;
    profile.reload();
  };
  const profile = region(async () => {
    const read = (_, at) =>
      call("GET", `/peers/${person}/profile`, { peer: viewer, query: { page: at + 1 } });
    const found = await Promise.all(Array.from({ length: pages }, read));
    const items = found
      .flatMap((page) => page.items)
      .map((item) => profileItem(item, viewer, changed));
    return [
      items.length
        ? h("ol.card.records", items)
        : empty("peers", t("profile.none"), t("profile.none.hint")),
      found.at(-1).more && h("div.actions", button(t("profile.more"), showMore, { id: "more" })),
    ];
  });
  const hint = !viewer && h("p.hint", t("viewer.nobody.hint"));
  return [head, h("section.stack", h("div", h("h2", t("profile")), hint), profile)];
}

function profileItem(item, viewer, changed) {
  const { source } = item;
  const open = (record) => () => openRecord(record, viewer, changed);
  return h(
    "li.record",
    wording(item, open({ id: item.record_id, type: item.type }), `item-${item.id}`),
    h(
      "div.byline",
      term("profile.from", source.type),
      who(source.owner_peer),
      source.session && place(source.session),
      when(item.date),
      item.author && authorBadge(item.author),
      item.scope && badge("code", item.scope),
      item.updated_by && badge("warn", t("record.outdated")),
    ),
    source.id !== item.record_id &&
      h("div.actions", button(t("profile.source"), open(source), { kind: "chip" })),
  );
}

async function erase(person, reload) {
  const send = (body) => call("POST", `/peers/${person}/erase`, { body });
  const stated = () => ({ mentions: mentions.control.checked, transfer_to: heir.value || null });
  let previewed = null;
  const recount = () => preview.reload();
  const mentions = checkbox(t("person.mentions"), { onchange: recount });
  const others = session.peers.filter((peer) => peer !== person);
  const heir = select([["", t("person.heir.none")], ...others], null, recount);
  const preview = region(async () => {
    const asked = stated();
    const { names, dry_run, ...counts } = await send(asked);
    if (isSame(asked, stated())) previewed = asked;
    const row = ([name, n]) => [term("erased", name), n > 0 && number(n)];
    return [
      facts(Object.entries(counts).map(row)),
      asked.mentions && h("p.hint", t("person.names", { names: list(names) })),
    ];
  });
  const typed = h("input", { required: true, autocomplete: "off" });
  const act = async () => {
    if (typed.value !== person) throw new Error(t("person.mistyped", { peer: person }));
    if (!isSame(previewed, stated())) throw new Error(t("person.uncounted"));
    await send({ ...stated(), dry_run: false });
  };
  const content = [
    h("p", t("person.effect")),
    mentions,
    field(t("person.heir"), heir),
    preview,
    field(t("person.confirm", { peer: person }), typed),
  ];
  const title = t("person.title", { peer: person });
  if (!(await confirm({ title, content, verb: t("erase"), danger: true, act, reload }))) return;
  if (session.peer === person) viewAs(null);
  notify(t("erase.done"));
  location.replace("#/peers");
}

const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);
