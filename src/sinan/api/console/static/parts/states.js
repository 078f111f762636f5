// What a part of a page shows while it loads, when it is empty, and when it fails.
import { fill, h } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { button } from "./fields.js";
import { icon } from "./icons.js";

const NOTICE_MS = 5000;

export const empty = (name, title, hint, ...rest) =>
  h("div.empty", icon(name), h("p.title", title), h("p", hint), rest);

export const problem = (error, ...rest) =>
  h("div.banner.bad", { role: "alert" }, icon("alert"), h("p", error.message), rest);

/** Why a change failed. A conflict comes with a button for `reload`. */
export function refusal(error, reload) {
  if (!reload || ![409, 412].includes(error.status)) return problem(error);
  const message =
    error.status === 412 ? t("error.changed") : `${t("error.conflict")}\n${error.message}`;
  return problem({ message }, button(t("reload"), reload));
}

export const warning = (text) => h("div.banner.warn", icon("alert"), h("p", text));

/**
 * An element filled by `load`, and again by its `reload()`. Only the latest load is shown, so a
 * slow answer for one viewer never lands under the name of another.
 */
export function region(load) {
  const element = h("div.region", { tabindex: -1 });
  let latest = 0;
  element.reload = async () => {
    const turn = ++latest;
    element.ariaBusy = "true";
    if (!element.firstChild) fill(element, h("div.loading", { role: "status" }, t("loading")));
    const content = await load().catch((error) =>
      problem(error, button(t("retry"), element.reload)),
    );
    if (turn !== latest) return;
    const focused = element.contains(document.activeElement) ? document.activeElement : null;
    fill(element, content).ariaBusy = "false";
    if (focused) document.getElementById(focused.id)?.focus();
    if (focused && !element.contains(document.activeElement)) element.focus();
  };
  element.reload();
  return element;
}

export function notify(text) {
  const notice = h("p.notice", icon("check"), text);
  fill(document.getElementById("notices"), notice);
  setTimeout(() => notice.remove(), NOTICE_MS);
}

export function pager({ page, pages }, turnTo) {
  const step = (id, label, to) =>
    button(label, () => turnTo(to), { id, disabled: to < 1 || to > pages });
  return (
    (pages > 1 || page > 1) &&
    h(
      "div.pager",
      step("previous", t("pager.previous"), page - 1),
      h("span", t("pager.place", { page, pages })),
      step("next", t("pager.next"), page + 1),
    )
  );
}
