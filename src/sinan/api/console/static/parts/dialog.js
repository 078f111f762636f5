// Modal dialogs. The browser traps the focus, closes them on Escape, and gives the focus back.
import { fill, h, newId } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { button } from "./fields.js";
import { icon } from "./icons.js";
import { notify, refusal } from "./states.js";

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
  dialog.closed.then(() => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * Asks before `act` is run. A refusal shows in the dialog, with what was typed still there.
 * `load`, if given, reads what the dialog needs and gives its `content` and `act`. `reload` is
 * offered after a conflict.
 * Resolves to whether it was done, even if the dialog was closed while the request was under way.
 */
export async function confirm({ title, content, verb, danger = false, act, load, reload }) {
  const failure = h("div");
  const cancel = button(t("cancel"), () => dialog.close());
  const submit = h(`button.${danger ? "danger" : "primary"}`, verb);
  let done = Promise.resolve(false);
  const closeAndReload = () => {
    dialog.close();
    reload();
  };
  const refuse = (error) => {
    fill(failure, refusal(error, reload && closeAndReload)).scrollIntoView({ block: "nearest" });
  };
  const attempt = async () => {
    submit.ariaDisabled = "true";
    try {
      await act();
      dialog.close();
      return true;
    } catch (error) {
      refuse(error);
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
  const dialog = openDialog("modal", title, form);
  if (load) {
    submit.ariaDisabled = "true";
    cancel.focus();
    try {
      ({ content, act } = await load());
      fill(fields, content);
      submit.ariaDisabled = null;
    } catch (error) {
      fill(fields);
      refuse(error);
    }
  }
  // Enter in a tick would submit, and a dangerous dialog must not open one key away from that.
  const first = form.querySelector(
    danger ? "textarea" : "input:not([type=radio]), input:checked, textarea, select",
  );
  (first ?? cancel).focus();
  await dialog.closed;
  return done;
}

/** Says that a change was made: in passing, or in a dialog if there are `remarks` to read. */
export async function report(title, ...remarks) {
  if (!remarks.flat().some(Boolean)) return notify(title);
  const finish = button(t("done"), () => dialog.close(), { kind: "primary" });
  const dialog = openDialog("modal", title, h("div.stack", remarks, h("footer", finish)));
  finish.focus();
  await dialog.closed;
}
