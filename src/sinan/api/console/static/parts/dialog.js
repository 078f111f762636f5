// Modal dialogs. The browser traps the focus, closes them on Escape, and gives the focus back.
import { isConflict } from "../core/api.js";
import { fill, h, newId } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { session } from "../core/session.js";
import { button } from "./fields.js";
import { icon } from "./icons.js";
import { needsReload, notify, problem, refusal } from "./states.js";

/** Opens at once. `closed` resolves when it has gone. */
export function openDialog(kind, title, ...content) {
  const id = newId();
  const close = button(icon("close"), () => dialog.close(), {
    kind: "quiet",
    "aria-label": t("close"),
  });
  const header = h("header", h("h2", { id }, title), close);
  const dialog = h(`dialog.${kind}`, { "aria-labelledby": id }, header, content);
  dialog.closed = new Promise((resolve) => dialog.addEventListener("close", resolve));
  document.body.append(dialog);
  dialog.showModal();
  // What it shows may be secret, and `close` comes only with the next frame.
  new MutationObserver(() => dialog.remove()).observe(dialog, { attributeFilter: ["open"] });
  return dialog;
}

export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

/**
 * Asks before `act` is run. A refusal shows in the dialog, with what was typed still there.
 * `load`, if given, reads what the dialog needs and gives its `content` and `act`. `reload` is
 * called as it closes after a conflict or a lost reply. It names the `workspace`, unless that is
 * null, and gives it to `act`: the dialog may be closed, and another workspace opened, while that
 * is under way. Even then it resolves to whether it was done, and a refusal is shown.
 */
export async function confirm(asked) {
  const { title, verb, danger = false, load, reload, workspace = session.workspace } = asked;
  let { content, act } = asked;
  const failure = h("div");
  const cancel = button(t("cancel"), () => dialog.close());
  const submit = h(`button.${danger ? "danger" : "primary"}`, verb);
  let done = Promise.resolve(false);
  let stale = false;
  const refuse = (error, sent = true) => {
    stale ||= needsReload(error);
    const shown =
      sent || isConflict(error) ? refusal(error, reload && (() => dialog.close())) : problem(error);
    fill(failure, shown).scrollIntoView({ block: "nearest" });
  };
  const attempt = async () => {
    submit.ariaDisabled = "true";
    try {
      await act(workspace);
      dialog.close();
      return true;
    } catch (error) {
      refuse(error);
      if (!dialog.open && session.me) await report(title, where, refusal(error));
      submit.ariaDisabled = null;
      return false;
    }
  };
  const onsubmit = (event) => {
    event.preventDefault();
    if (!submit.ariaDisabled) done = attempt();
  };
  const fields = h("div.stack", load ? h("p.hint", { role: "status" }, t("loading")) : content);
  const form = h("form.stack", { onsubmit }, fields, failure, h("footer", cancel, submit));
  const where = workspace && h("p.hint.where", t("dialog.workspace", { workspace }));
  const dialog = openDialog("modal", title, where, form);
  if (load) {
    submit.ariaDisabled = "true";
    cancel.focus();
    try {
      ({ content, act } = await load());
      fill(fields, content);
      submit.ariaDisabled = null;
    } catch (error) {
      fill(fields);
      refuse(error, false);
    }
  }
  // Enter in a tick would submit, and a dangerous dialog must not open one key away from that.
  const first = form.querySelector(
    danger ? "textarea" : "input:not([type=radio]), input:checked, textarea, select",
  );
  (first ?? cancel).focus();
  await dialog.closed;
  if (await done) return true;
  if (stale) reload?.();
  return false;
}

/** Says that a change was made: in passing, or in a dialog if there are `remarks` to read. */
export async function report(title, ...remarks) {
  if (!remarks.flat().some(Boolean)) return notify(title);
  const finish = button(t("done"), () => dialog.close(), { kind: "primary" });
  const dialog = openDialog("modal", title, h("div.stack", remarks, h("footer", finish)));
  finish.focus();
  await dialog.closed;
}
