// Says which memories a memory replaces, in answer to an open question or to end a dispute.
import { fill, h } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { call, isManager, session } from "../core/session.js";
import { confirm, report } from "../parts/dialog.js";
import { button, checkbox } from "../parts/fields.js";
import { refusal, serverWarning } from "../parts/states.js";
import { hasEnded, limitsOf } from "../parts/limits.js";
import { quoted } from "./card.js";
import { mayManage, memoryList } from "./lineage.js";
import { versionsOf, writerFor } from "./reading.js";

const maySettle = (memory) => mayManage(memory) && !session.me.read_only;

/** Its owner. A workspace key names no peer in place of one whose access has ended. */
const settlerOf = async (memory) =>
  isManager() && hasEnded(await limitsOf(memory.owner_peer)) ? null : writerFor(memory);

/** Gives the warnings. It is a conflict if the memory, or one that it was `shownWith`, has changed. */
async function settle(memory, shownWith, replaced, peer) {
  const body = {
    replaces: replaced.map(({ id }) => id),
    if_versions: await versionsOf([memory, ...shownWith], peer),
  };
  const { warnings } = await call("POST", `/memories/${memory.id}/settle`, { peer, body });
  return warnings.map(serverWarning);
}

export function holdsButton(memory, rival, changed) {
  let warnings;
  const load = async () => {
    const peer = await settlerOf(memory);
    await versionsOf([memory, rival], peer);
    const content = [
      quoted(memory),
      memoryList(t("restore.successor"), [rival]),
      h(
        "p",
        peer ? t("holds.effect", { peer }) : t("holds.effect.ended", { peer: memory.owner_peer }),
      ),
    ];
    return { content, act: async () => (warnings = await settle(memory, [rival], [rival], peer)) };
  };
  const ask = async () => {
    if (!(await confirm({ title: t("holds.title"), verb: t("settle"), load, reload: changed })))
      return;
    await report(t("settle.done"), warnings);
    changed();
  };
  return maySettle(memory) && button(t("holds"), ask);
}

/** One answer covers all the `earlier` memories, so if there are several, each has a tick. */
export function answerButtons(later, earlier, changed) {
  if (!maySettle(later)) return { ticks: [], footer: null };
  const n = earlier.length;
  const ticks = n > 1 ? earlier.map(() => checkbox(t("settle.tick"), { checked: true })) : [];
  const ticked = () => earlier.filter((_, place) => ticks[place]?.control.checked ?? true);
  const failure = h("div");
  const answer = async (replaced) => {
    buttons.disabled = true;
    try {
      await report(
        t("settle.done"),
        await settle(later, earlier, replaced, await settlerOf(later)),
      );
      changed();
    } catch (error) {
      fill(failure, refusal(error, changed));
      buttons.disabled = false;
    }
  };
  const buttons = h(
    "fieldset",
    h(
      "div.actions",
      button(n > 1 ? t("settle.ticked") : t("settle.replaces"), () => answer(ticked())),
      button(n > 1 ? t("settle.all") : t("settle.both"), () => answer([])),
    ),
  );
  return { ticks, footer: h("div.stack.footnote", buttons, failure) };
}
