// What a part of a page shows while it loads, when it is empty, and when it fails.
import { isConflict, isUncertain } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { explainWarning } from "../core/wording.js";
import { button } from "./fields.js";
import { icon } from "./icons.js";

const NOTICE_MS = 5000;

export const empty = (name, title, hint, ...rest) =>
  h("div.empty", icon(name), h("p.title", title), h("p", hint), rest);

/** `message` may come with what the server `said`, which is in English. */
export const banner = (tone, { message, said }, ...rest) =>
  h(
    `div.banner.${tone}`,
    icon(tone === "good" ? "check" : "alert"),
    h("p", message, said && h("small", t("said"), " ", h("span", { lang: "en" }, said))),
    rest,
  );

export const problem = (error, ...rest) =>
  Object.assign(banner("bad", error, rest), { role: "alert" });

/** Whether what the page shows can no longer be trusted, after a change that failed this way. */
export const needsReload = (error) => isConflict(error) || isUncertain(error);

/** Why a change failed, with a button for `reload` if that is needed. */
export function refusal(error, reload) {
  const shown = isUncertain(error) ? { message: t("error.uncertain"), said: error.said } : error;
  return problem(shown, reload && needsReload(error) && button(t("reload"), () => reload()));
}

export const warning = (message) => banner("warn", { message });

export const serverWarning = (said) => banner("warn", explainWarning(said));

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

/** A region for the page `state.page` of a list, or for its last if the list is now shorter. */
export function pagedRegion(state, read, draw) {
  const element = region(async () => {
    const asked = state.page;
    let found = await read(asked);
    const last = Math.max(found.pages, 1);
    if (asked > last && asked === state.page) found = await read((state.page = last));
    return [await draw(found), pager(found, element.turnTo)];
  });
  element.turnTo = (page) => {
    state.page = page;
    element.reload();
  };
  return element;
}

function pager({ page, pages }, turnTo) {
  const step = (id, label, to) =>
    button(label, () => turnTo(to), { id, disabled: to < 1 || to > pages });
  return (
    pages > 1 &&
    h(
      "div.pager",
      step("previous", t("pager.previous"), page - 1),
      h("span", t("pager.place", { page, pages })),
      step("next", t("pager.next"), page + 1),
    )
  );
}
