// Who reads a record and why, and the dialog that changes it.
import { idsOf } from "../core/api.js";
import { h } from "../core/dom.js";
import { t, term } from "../core/i18n.js";
import { call, isManager, session } from "../core/session.js";
import { who } from "../parts/badges.js";
import { confirm } from "../parts/dialog.js";
import { button, namePicker } from "../parts/fields.js";
import { notify } from "../parts/states.js";

const READERS_SHOWN = 50;

export const mayManage = (record) => isManager() || record.owner_peer === session.me.peer;

export async function accessSection(record, changed) {
  const title = h("h3", t("access"));
  if (!mayManage(record)) return h("section", title, h("p.hint", t("access.theirs")));
  const [{ items }, groups] = await Promise.all([
    call("GET", `/records/${record.id}/readers`),
    isManager() ? idsOf((query) => call("GET", "/groups", { query })) : [],
  ]);
  const edit = async () => (await editAccess(record, groups)) && changed();
  const reader = ({ peer, reason }) => h("li", who(peer), h("span.hint", term("reason", reason)));
  const rest = items.length - READERS_SHOWN;
  return h(
    "section",
    h("div.spread", title, button(t("access.edit"), edit, { id: "edit-access" })),
    h("ul.readers", items.slice(0, READERS_SHOWN).map(reader)),
    rest > 0 && h("p.hint", t("more", { n: rest })),
  );
}

function editAccess(record, knownGroups) {
  const option = (value) => {
    const state = { checked: value === record.visibility, required: true };
    const disabled = value === "session" && !record.session;
    return h(
      "label.option",
      h("input", { type: "radio", name: "visibility", value, disabled, ...state }),
      h("span", h("b", term("visibility", value)), h("span.hint", term("admits", value))),
    );
  };
  const options = ["private", "session", "workspace"].map(option);
  const visibility = h("fieldset", h("legend", t("access.visibility")), options);
  const others = session.peers.filter((peer) => peer !== record.owner_peer);
  const peers = namePicker(t("access.peers"), others, record.allowed_peers);
  const groups = namePicker(t("access.groups"), knownGroups, record.allowed_groups);
  return confirm({
    title: t("access.edit"),
    content: [visibility, peers, groups, h("p.hint", term("access.effect", record.type))],
    verb: t("save"),
    act: async () => {
      const body = {
        visibility: visibility.querySelector(":checked").value,
        allowed_peers: peers.chosen(),
        allowed_groups: groups.chosen(),
      };
      await call("PUT", `/records/${record.id}/access`, { body });
      notify(t("access.saved"));
    },
  });
}
