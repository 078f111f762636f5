// Lists and edits groups of readers.
import { changedSince, idsOf } from "../core/api.js";
import { h } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { pageState } from "../core/page-state.js";
import { call, callWithHeaders, refreshLists, session } from "../core/session.js";
import { who } from "../parts/badges.js";
import { confirm } from "../parts/dialog.js";
import { changeButton, field, nameInput, namePicker } from "../parts/fields.js";
import { icon } from "../parts/icons.js";
import { empty, notify, pagedRegion } from "../parts/states.js";

const MEMBERS_SHOWN = 24;

const place = pageState("groups", { page: 1 });

export function groupsPage() {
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
  const read = (page) => call("GET", "/groups", { query: { page } });
  const groups = pagedRegion(place(), read, ({ items }) =>
    items.length
      ? h("div.tiles.wide", items.map(card))
      : empty("groups", t("groups.none"), t("groups.none.hint")),
  );
  const add = changeButton(
    [icon("plus"), t("groups.new")],
    then(() => edit(null, groups.reload)),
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
  const load = async () => {
    const [ifMatch] = await Promise.all([group && tagOf(group), refreshLists()]);
    const members = namePicker(t("groups.members"), session.peers, group?.members ?? []);
    const content = [
      !group && field(t("name"), name, t("names.rule")),
      members,
      h("p.hint", t("groups.effect")),
    ];
    const act = async (workspace) => {
      // The route would replace the members of a group that has this name.
      const read = (query) => call("GET", "/groups", { workspace, query });
      const taken = group ? [] : await idsOf(read);
      if (taken.includes(name.value)) throw new Error(t("groups.taken", { name: name.value }));
      const body = { members: members.chosen() };
      await call("PUT", `/groups/${name.value}`, { workspace, body, ifMatch });
      notify(t("groups.saved"));
    };
    return { content, act };
  };
  const [title, verb] = group ? [`@${group.id}`, t("save")] : [t("groups.new"), t("create")];
  return confirm({ title, verb, load, reload });
}

const remove = (group, reload) =>
  confirm({
    title: t("groups.delete.title", { name: group.id }),
    content: h("p", t("groups.delete.effect")),
    verb: t("groups.delete"),
    danger: true,
    reload,
    act: async (workspace) =>
      call("DELETE", `/groups/${group.id}`, { workspace, ifMatch: await tagOf(group) }),
  });
