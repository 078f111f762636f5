// Says which memories a memory replaces, in answer to an open question or to end a dispute.
import { fill, h } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { call, isManager, session } from "../core/session.js";
import { confirm, report } from "../parts/dialog.js";
import { button, checkbox } from "../parts/fields.js";
import { hasEnded, limitsOf } from "../parts/limits.js";
import { refusal, serverWarning } from "../parts/states.js";
import { quoted } from "./card.js";
import { mayManage, memoryList } from "./lineage.js";
import { versionsOf, writerFor } from "./reading.js";

const maySettle = (memory) => mayManage(memory) && !session.me.read_only;

const ticksFor = (memories, onchange) =>
  memories.map(() => checkbox(t("settle.tick"), { onchange }));

const ticked = (memories, ticks) => memories.filter((_, place) => ticks[place].control.checked);

async function endedOwner(memories) {
  const limits = await Promise.all(memories.map(({ owner_peer }) => limitsOf(owner_peer)));
  return memories.find((_, place) => hasEnded(limits[place]))?.owner_peer;
}

/**
 * An answer for a memory that was `shown` with others. The `peer` that gives it is the owner, or
 * none if the access of that owner, or of a `rival`'s, has `ended`. It also closes the question for
 * the `further` memories, which that peer reads and the page did not show. `send` gives the
 * warnings. Both throw a conflict if one of the memories has changed.
 */
async function prepare(memory, shown, replaced, rival) {
  // A key that names no peer reads no private memory.
  const isShared = rival && [memory, rival].every(({ visibility }) => visibility !== "private");
  const ended = isManager() && (await endedOwner(isShared ? [memory, rival] : [memory]));
  const peer = ended ? null : writerFor(memory);
  await versionsOf([memory, ...shown], peer);
  const { items } = await call("GET", "/questions", { peer, query: { later: memory.id } });
  const further = (items[0]?.earlier ?? []).filter(({ id }) => !shown.some((m) => m.id === id));
  const send = async (also = []) => {
    const body = {
      replaces: [...replaced, ...also].map(({ id }) => id),
      if_versions: await versionsOf([memory, ...shown, ...further], peer),
    };
    const { warnings } = await call("POST", `/memories/${memory.id}/settle`, { peer, body });
    return warnings.map(serverWarning);
  };
  return { memory, replaced, peer, ended, further, send };
}

/** Shows the answer that `prepared()` gives, with a tick for each further memory, and sends it. */
async function confirmAnswer(title, prepared, changed) {
  let warnings;
  const load = async () => {
    const { memory, replaced, peer, ended, further, send } = await prepared();
    const ticks = ticksFor(further);
    const content = [
      quoted(memory),
      memoryList(t("restore.successor"), replaced),
      memoryList(t("settle.further"), further, ticks),
      h("p", ended ? t("settle.effect.ended", { peer: ended }) : t("settle.effect", { peer })),
    ];
    return { content, act: async () => (warnings = await send(ticked(further, ticks))) };
  };
  if (!(await confirm({ title, verb: t("settle"), load, reload: changed }))) return;
  await report(t("settle.done"), warnings);
  changed();
}

export function holdsButton(memory, rival, changed) {
  const prepared = () => prepare(memory, [rival], [rival], rival);
  const ask = () => confirmAnswer(t("holds.title"), prepared, changed);
  return maySettle(memory) && button(t("holds"), ask);
}

/** One answer covers all the `earlier` memories, so if there are several, each has a tick. */
export function answerButtons(later, earlier, changed) {
  if (!maySettle(later)) return { ticks: [], footer: null };
  const several = earlier.length > 1;
  const chosen = () => (several ? ticked(earlier, ticks) : earlier);
  const ticks = several ? ticksFor(earlier, () => (replaces.disabled = !chosen().length)) : [];
  const failure = h("div");
  const answer = async (replaced) => {
    buttons.disabled = true;
    fill(failure);
    try {
      const prepared = await prepare(later, earlier, replaced);
      if (prepared.further.length) {
        await confirmAnswer(t("settle.title"), () => prepared, changed);
      } else {
        await report(t("settle.done"), await prepared.send());
        changed();
      }
    } catch (error) {
      fill(failure, refusal(error, changed));
    }
    buttons.disabled = false;
  };
  const replaces = button(
    several ? t("settle.ticked") : t("settle.replaces"),
    () => answer(chosen()),
    { disabled: several },
  );
  const stand = button(several ? t("settle.all") : t("settle.both"), () => answer([]));
  const buttons = h("fieldset", h("div.actions", replaces, stand));
  return { ticks, footer: h("div.stack.footnote", buttons, failure) };
}
