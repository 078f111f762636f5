// Correcting, retracting, restoring and erasing. Each asks first.
import { h } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { call, isManager, session } from "../core/session.js";
import { ruleBadge } from "../parts/badges.js";
import { confirm } from "../parts/dialog.js";
import { button, field } from "../parts/fields.js";
import { notify } from "../parts/states.js";

/** Only a peer writes memories, so a workspace key writes as the owner. */
export const writerFor = (memory) => (isManager() ? memory.owner_peer : session.me.peer);

const quoted = (record) => h("blockquote", { dir: "auto" }, record.text);

/** `changed` gets the id of the memory that then stands in this one's place. */
export function correctionButtons(memory, changed) {
  const own = writerFor(memory) === memory.owner_peer;
  if (["folded", "forgotten"].includes(memory.state)) {
    return [own && button(t("restore"), async () => (await restore(memory)) && changed(memory.id))];
  }
  if (memory.state !== "current" || !(own || memory.editable_by === "readers")) return [];
  return [
    button(t("correct"), () => correct(memory, "supersedes", changed)),
    button(t("retract"), () => correct(memory, "retracts", changed)),
  ];
}

// The form asks only for the wording, and a successor with no guard would end the old one's.
const guardOf = ({ guard_trigger, guard_action }) => ({ guard_trigger, guard_action });

async function correct(memory, how, changed) {
  const peer = writerFor(memory);
  const replaces = how === "supersedes";
  const text = h("textarea", { required: true, maxlength: 4000 }, replaces && memory.text);
  let written;
  const done = await confirm({
    title: replaces ? t("correct.title") : t("retract.title"),
    content: [
      quoted(memory),
      field(replaces ? t("correct.text") : t("retract.text"), text, t("correct.told", { peer })),
      h("p.marks", h("span.hint", t("correct.readers")), ruleBadge(memory)),
    ],
    verb: replaces ? t("correct") : t("retract"),
    danger: !replaces,
    act: async () => {
      const body = { summary: text.value, [how]: memory.id, ...(replaces && guardOf(memory)) };
      written = await call("POST", "/memories", { peer, body });
      notify(replaces ? t("correct.done") : t("retract.done"));
    },
  });
  if (done) changed(written.id);
}

const restore = (memory) =>
  confirm({
    title: t("restore.title"),
    content: quoted(memory),
    verb: t("restore"),
    act: () =>
      call("POST", "/maintain/undemote", { peer: writerFor(memory), body: { ids: [memory.id] } }),
  });

export const erase = (record) =>
  confirm({
    title: t("erase.title"),
    content: [quoted(record), h("p", t("erase.effect"))],
    verb: t("erase"),
    danger: true,
    act: async () => {
      await call("DELETE", `/records/${record.id}`);
      notify(t("erase.done"));
    },
  });
