// Who reads a record and why, and the dialog that changes it.
import { idsOf } from "../core/api.js";
import { h } from "../core/dom.js";
import { t, term } from "../core/i18n.js";
import { call, callWithHeaders, isManager, refreshLists, session } from "../core/session.js";
import { who } from "../parts/badges.js";
import { confirm, report } from "../parts/dialog.js";
import { changeButton, namePicker } from "../parts/fields.js";
import { limitsOf } from "../parts/limits.js";
import { serverWarning, warning } from "../parts/states.js";
import { lineageChoice, mayManage, stillReadable } from "./lineage.js";
import { inspect, pathOf } from "./reading.js";

const READERS_SHOWN = 50;

export async function accessSection(record, viewer, changed) {
  const title = h("h3", t("access"));
  if (!mayManage(record)) return h("section", title, h("p.hint", t("access.theirs")));
  const [readers, quarantined] = await Promise.all([
    call("GET", `/records/${record.id}/readers`),
    isManager() && isQuarantined(record),
  ]);
  const edit = () => editAccess(record, viewer, changed);
  return h(
    "section",
    h("div.spread", title, changeButton(t("access.edit"), edit, { id: "edit-access" })),
    quarantined && warning(term("reason", "quarantined")),
    readerList(readers),
  );
}

export function readerList({ items, groups }) {
  const reader = ({ peer, reason }) => h("li", who(peer), h("span.hint", term("reason", reason)));
  const group = (name) => h("li", h("span.who", `@${name}`), h("span.hint", t("access.members")));
  const rest = items.length - READERS_SHOWN;
  return [
    h("ul.readers", items.slice(0, READERS_SHOWN).map(reader), groups.map(group)),
    rest > 0 && h("p.hint", t("more", { n: rest })),
  ];
}

async function isQuarantined({ owner_peer, author }) {
  const peers = [...new Set([owner_peer, author])].filter((peer) => session.peers.includes(peer));
  const limits = await Promise.all(peers.map(limitsOf));
  return limits.some(({ quarantined }) => quarantined);
}

async function editAccess(record, viewer, changed) {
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
  let remarks;
  const load = async () => {
    const [found, known] = await Promise.all([
      inspect(record, viewer),
      isManager() ? idsOf((query) => call("GET", "/groups", { query })) : [],
      refreshLists(),
    ]);
    const others = session.peers.filter((peer) => peer !== record.owner_peer);
    const peers = namePicker(t("access.peers"), others, record.allowed_peers);
    const groups = namePicker(t("access.groups"), known, record.allowed_groups, {
      makesPeers: false,
    });
    const lineage = lineageChoice("narrow", found);
    const act = async () => {
      const body = {
        visibility: visibility.querySelector(":checked").value,
        allowed_peers: peers.chosen(),
        allowed_groups: groups.chosen(),
      };
      const options = {
        body,
        query: { lineage: lineage.chosen() },
        ifMatch: await found.condition(),
      };
      const { headers } = await callWithHeaders("PUT", `${pathOf(record)}/access`, options);
      const warned = headers.get("Sinan-Warning");
      remarks = [warned && serverWarning(warned), stillReadable("narrow", headers, found)];
    };
    const effect = h("p.hint", term("access.effect", record.type));
    return { content: [visibility, peers, groups, effect, lineage], act };
  };
  if (!(await confirm({ title: t("access.edit"), verb: t("save"), load, reload: changed }))) return;
  await report(t("access.saved"), remarks);
  changed();
}
