// Correcting, retracting, restoring and erasing. Each asks first.
import { h } from "../core/dom.js";
import { t, term } from "../core/i18n.js";
import { call, callWithHeaders, isManager } from "../core/session.js";
import { ruleBadge } from "../parts/badges.js";
import { confirm, report } from "../parts/dialog.js";
import { changeButton, checkbox, field } from "../parts/fields.js";
import { serverWarning, warning } from "../parts/states.js";
import { quoted } from "./card.js";
import { lineageChoice, memoryList, stillReadable } from "./lineage.js";
import { inspect, isSameVersion, pathOf, versionsOf, writerFor } from "./reading.js";

const isOwn = (memory) => writerFor(memory) === memory.owner_peer;

export const mayCorrect = (memory) => isOwn(memory) || memory.editable_by === "readers";

/** `changed` reloads what is shown. After a correction it gets the id of the successor. */
export function correctionButtons(memory, viewer, changed) {
  if (memory.type !== "memory" || memory.state === "note" || !mayCorrect(memory)) return [];
  if (memory.state === "current") {
    return [
      changeButton(t("correct"), () => correct(memory, "supersedes", changed)),
      changeButton(t("retract"), () => correct(memory, "retracts", changed)),
    ];
  }
  const may = isOwn(memory) || ["superseded", "retracted"].includes(memory.state);
  return [may && changeButton(t("restore"), () => restore(memory, viewer, changed))];
}

// The form asks only for the wording, and a successor with no guard would end the old one's.
const guardOf = ({ guard_trigger, guard_action }) => ({ guard_trigger, guard_action });

const EVIDENCE = ["verify_cmd", "verify_expect", "verify_artifact", "verify_result"];

const spaced = (text) => text.trim().replace(/\s+/g, " ");

async function correct(memory, how, changed) {
  const peer = writerFor(memory);
  const replaces = how === "supersedes";
  const text = h("textarea", { required: true, maxlength: 4000 }, replaces && memory.text);
  const told = isManager() ? t("correct.told.operator", { peer }) : t("correct.told", { peer });
  const left = [
    memory.detail && t("correct.drops.detail"),
    EVIDENCE.some((name) => memory[name]) && t("correct.drops.evidence"),
    memory.expires_at && t("correct.drops.end"),
  ].filter(Boolean);
  const content = [
    quoted(memory),
    field(replaces ? t("correct.text") : t("retract.text"), text, told),
    replaces && left.length > 0 && warning(left.join("\n")),
    h("p.marks", h("span.hint", t("correct.readers")), ruleBadge(memory)),
  ];
  let written;
  const act = async () => {
    if (!text.value.trim()) throw new Error(t("correct.blank"));
    if (replaces && spaced(text.value) === spaced(memory.text)) throw new Error(t("correct.same"));
    const body = { summary: text.value, [how]: memory.id, ...(replaces && guardOf(memory)) };
    body.if_versions = await versionsOf([memory], peer);
    written = await call("POST", "/memories", { peer, body });
  };
  const done = await confirm({
    title: replaces ? t("correct.title") : t("retract.title"),
    verb: replaces ? t("correct") : t("retract"),
    danger: !replaces,
    load: () => versionsOf([memory], peer).then(() => ({ content, act })),
    reload: changed,
  });
  if (!done) return;
  await report(
    replaces ? t("correct.done") : t("retract.done"),
    written.warnings.map(serverWarning),
  );
  changed(replaces ? written.id : memory.id);
}

/** With `earlier`, that version of a current memory is brought back. */
export async function restore(memory, viewer, changed, earlier) {
  const keep = checkbox(t("restore.keep"));
  let remark;
  const load = async () => {
    const { peer, record, chain, condition } = await inspect(memory, viewer);
    const wanted = earlier ? chain.find((each) => isSameVersion(each, earlier)) : record;
    if (!wanted) throw new Error(t("record.gone.hint"));
    // Naming the version makes it a conflict if the memory has been restored meanwhile.
    const { version, state } = wanted;
    const successor = ["superseded", "retracted"].includes(state) && inPlaceOf(record, chain);
    const act = async () => {
      const body = { version, keep_successor: keep.control.checked };
      const options = { peer, body, ifMatch: await condition(peer) };
      const { superseded } = await call("POST", `/memories/${memory.id}/restore`, options);
      remark = successor && !body.keep_successor && !superseded.length && t("restore.beside");
    };
    const content = [
      quoted(earlier ?? memory),
      h("p", term("restore.effect", state)),
      successor && [memoryList(t("restore.successor"), [successor]), keep],
    ];
    return { content, act };
  };
  if (!(await confirm({ title: t("restore.title"), verb: t("restore"), load, reload: changed }))) {
    return;
  }
  await report(t("restore.done"), remark && warning(remark));
  changed();
}

function inPlaceOf(memory, chain) {
  const passed = new Set();
  do {
    passed.add(memory);
    memory = chain.findLast(({ id }) => id === memory.successor);
  } while (memory?.state === "superseded" && !passed.has(memory));
  return ["current", "folded", "forgotten"].includes(memory?.state) && memory;
}

export async function erase(record, viewer, reload) {
  let staying;
  const load = async () => {
    const found = await inspect(record, viewer);
    const lineage = lineageChoice("erase", found);
    const act = async () => {
      const options = { query: { lineage: lineage.chosen() }, ifMatch: await found.condition() };
      const { headers } = await callWithHeaders("DELETE", pathOf(record), options);
      staying = stillReadable("erase", headers, found);
    };
    return { content: [quoted(record), h("p", term("erase.effect", record.type)), lineage], act };
  };
  const asked = { title: t("erase.title"), verb: t("erase"), danger: true, load, reload };
  const done = await confirm(asked);
  if (done) await report(t("erase.done"), staying);
  return done;
}
