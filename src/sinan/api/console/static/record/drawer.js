// A record in full, as one viewer may read it, with what the key may do to it.
import { unless } from "../core/api.js";
import { h } from "../core/dom.js";
import { list, moment, t, term } from "../core/i18n.js";
import { pageState } from "../core/page-state.js";
import { call, isManager } from "../core/session.js";
import { badge, facts } from "../parts/badges.js";
import { openDialog } from "../parts/dialog.js";
import { button, changeButton } from "../parts/fields.js";
import { empty, region } from "../parts/states.js";
import { accessSection, readerList } from "./access.js";
import { byline, marks, retractionHint, wording } from "./card.js";
import { chainSection } from "./chain.js";
import { correctionButtons, erase, restore } from "./changes.js";
import { mayManage } from "./lineage.js";
import { documentPath, pathOf, read } from "./reading.js";

const drawerState = pageState("drawer", { open: null });

/** After a reload, opens the record that was open before it. */
export function reopenRecord(changed) {
  const { open } = drawerState();
  if (open) openRecord(open, open.peer, changed);
}

/** Calls `changed` as it closes, if anything was changed from it. */
export function openRecord({ id, type }, peer, changed) {
  const state = drawerState();
  let touched = false;
  let closed = false;
  const show = (next) => {
    id = next;
    body.reload();
  };
  const turnTo = (other) => {
    show(other);
    drawer.scrollTop = 0;
  };
  const refresh = (next = id) => {
    touched = true;
    show(next);
  };
  const viewAs = (other) => {
    peer = other;
    body.reload();
  };
  const body = region(async () => {
    if (!closed) state.open = { id, type, peer };
    const found = await read({ id, type }, peer);
    if (!found) return outOfSight(id, peer, viewAs);
    const { record, chain } = found;
    const remove = async () => {
      if (!(await erase(record, peer, refresh))) return;
      touched = true;
      drawer.close();
    };
    const actions = [
      ...correctionButtons(record, peer, refresh),
      mayManage(record) && changeButton(t("erase"), remove, { kind: "destructive" }),
    ];
    return [
      h(
        "section.stack.lead",
        byline(record),
        wording(record),
        retractionHint(record),
        marks(record),
      ),
      actions.some(Boolean) && h("div.actions", actions),
      record.document && wholeDocument(record, peer),
      await accessSection(record, peer, refresh),
      chain &&
        chainSection(chain, record, turnTo, (earlier) => restore(record, peer, refresh, earlier)),
      h("section", h("h3", t("record.details")), details(record, turnTo)),
    ];
  });
  const drawer = openDialog("drawer", term("type", type), body);
  drawer.closed.then(() => {
    closed = true;
    state.open = null;
    if (touched) changed();
  });
}

/** A workspace key still learns who reads a record that its viewer does not. */
async function outOfSight(id, peer, viewAs) {
  const readers =
    isManager() && (await call("GET", `${pathOf({ id })}/readers`).catch(unless(404)));
  if (!readers) return empty("private", t("record.gone"), t("record.gone.hint"));
  const owner = readers.items.find(({ reason }) => reason === "owner")?.peer;
  return [
    h("p", peer ? t("record.hidden", { peer }) : t("record.hidden.nobody")),
    owner &&
      h(
        "div.actions",
        button(t("record.as", { peer: owner }), () => viewAs(owner)),
      ),
    h("section", h("h3", t("access")), readerList(readers)),
  ];
}

/** It is fetched when it is first unfolded. */
function wholeDocument({ document: name, owner_peer: owner, session }, peer) {
  const load = async () => {
    const { text } = await call("GET", documentPath(name), { peer, query: { owner, session } });
    return h("pre", { dir: "auto" }, text);
  };
  const ontoggle = () => element.children.length === 1 && element.append(region(load));
  const element = h("details", { ontoggle }, h("summary", t("documents.whole")));
  return element;
}

const code = (text) => text && h("code", text);

const details = (record, show) =>
  facts([
    [t("record.detail"), record.detail],
    [t("record.entities"), record.entities.map((name) => badge("neutral", name))],
    [t("record.tags"), record.tags && list(record.tags)],
    [t("record.kind"), record.kind && term("kind", record.kind)],
    [t("record.confidence"), record.confidence && term("confidence", record.confidence)],
    [t("record.source"), record.source],
    [t("record.trigger"), record.guard_trigger],
    [t("record.action"), record.guard_action],
    [t("record.check"), code(record.verify_cmd)],
    [t("record.expects"), code(record.verify_expect)],
    [t("record.artifact"), code(record.verify_artifact)],
    [t("record.checked"), record.verified_at && moment(record.verified_at)],
    [t("record.written"), moment(record.created_at)],
    [t("record.expires"), record.expires_at && moment(record.expires_at)],
    [
      t("record.updated"),
      record.updated_by &&
        button(t("record.later"), () => show(record.updated_by), { kind: "chip" }),
    ],
    [t("id"), code(record.id)],
  ]);
