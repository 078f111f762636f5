// Lists and edits groups of readers.
import { changedSince, idsOf } from "../core/api.js";
import { h } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { call, callWithHeaders, openWorkspace, session } from "../core/session.js";
import { who } from "../parts/badges.js";
import { confirm } from "../parts/dialog.js";
import { changeButton, field, nameInput, namePicker } from "../parts/fields.js";
import { icon } from "../parts/icons.js";
import { empty, notify, pager, region } from "../parts/states.js";

const MEMBERS_SHOWN = 24;

export function groupsPage() {
  let page = 1;
  const turnTo = (to) => {
    page = to;
    groups.reload();
  };
  const then = (change) => async () => (await change()) && groups.reload();
  const card = (group) => {
    const rest = group.members.length - MEMBERS_SHOWN;
    return h(
      "section.card.stack",
      { "aria-label": group.id },
      h(
        "div.spread",
        h("h2", `@${group.id}`),
        h("span.hint", t("groups.size", { n: group.members.length })),
      ),
      h(
        "div.marks.members",
        group.members.slice(0, MEMBERS_SHOWN).map(who),
        rest > 0 && h("span.hint", t("more", { n: rest })),
      ),
      h(
        "div.actions",
        changeButton(
          t("groups.edit"),
          then(() => edit(group, groups.reload)),
        ),
        changeButton(
          t("groups.delete"),
          then(() => remove(group, groups.reload)),
          { kind: "destructive" },
        ),
      ),
    );
  };
  const groups = region(async () => {
    const found = await call("GET", "/groups", { query: { page } });
    return [
      found.items.length
        ? h("div.tiles.wide", found.items.map(card))
        : empty("groups", t("groups.none"), t("groups.none.hint")),
      pager(found, turnTo),
    ];
  });
  const add = changeButton(
    [icon("plus"), t("groups.new")],
    then(() => edit(null)),
    { kind: "primary" },
  );
  return [h("div.actions", add), groups];
}

/** Its tag, for a change, if it still has the members that the page showed. */
async function tagOf(shown) {
  const { body, headers } = await callWithHeaders("GET", `/groups/${shown.id}`).catch((error) => {
    throw error.status === 404 ? changedSince() : error;
  });
  if (body.members.join() !== shown.members.join()) throw changedSince();
  return headers.get("ETag");
}

function edit(group, reload) {
  const name = nameInput({ required: true, value: group?.id });
  const members = namePicker(t("groups.members"), session.peers, group?.members ?? []);
  const content = [
    !group && field(t("name"), name, t("names.rule")),
    members,
    h("p.hint", t("groups.effect")),
  ];
  const save = async (ifMatch) => {
    // The route would replace the members of a group that has this name.
    const taken = group ? [] : await idsOf((query) => call("GET", "/groups", { query }));
    if (taken.includes(name.value)) throw new Error(t("groups.taken", { name: name.value }));
    await call("PUT", `/groups/${name.value}`, { body: { members: members.chosen() }, ifMatch });
    await openWorkspace(session.workspace, session.peer);
    notify(t("groups.saved"));
  };
  if (!group) return confirm({ title: t("groups.new"), content, verb: t("create"), act: save });
  const load = () => tagOf(group).then((tag) => ({ content, act: () => save(tag) }));
  return confirm({ title: `@${group.id}`, verb: t("save"), load, reload });
}

const remove = (group, reload) =>
  confirm({
    title: t("groups.delete.title", { name: group.id }),
    content: h("p", t("groups.delete.effect")),
    verb: t("groups.delete"),
    danger: true,
    reload,
    act: async () => call("DELETE", `/groups/${group.id}`, { ifMatch: await tagOf(group) }),
  });
