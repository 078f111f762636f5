// Modal dialogs. The browser traps the focus, closes them on Escape, and gives the focus back.
import { fill, h, newId } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { button } from "./fields.js";
import { icon } from "./icons.js";
import { problem } from "./states.js";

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
 * Resolves to whether it was done, even if the dialog was closed while the request was under way.
 */
export async function confirm({ title, content, verb, danger = false, act }) {
  const failure = h("div");
  const cancel = button(t("cancel"), () => dialog.close());
  const submit = h(`button.${danger ? "danger" : "primary"}`, verb);
  let done = Promise.resolve(false);
  const attempt = async () => {
    submit.ariaDisabled = "true";
    try {
      await act();
      dialog.close();
      return true;
    } catch (error) {
      fill(failure, problem(error));
      submit.ariaDisabled = null;
      return false;
    }
  };
  const onsubmit = (event) => {
    event.preventDefault();
    if (!submit.ariaDisabled) done = attempt();
  };
  const form = h("form.stack", { onsubmit }, content, failure, h("footer", cancel, submit));
  const dialog = openDialog("modal", title, form);
  const first = form.querySelector("input:not([type=radio]), input:checked, textarea, select");
  (first ?? cancel).focus();
  await dialog.closed;
  return done;
}
