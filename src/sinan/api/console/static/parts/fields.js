// Labelled controls.
import { fill, h, newId } from "../core/dom.js";
import { list, t } from "../core/i18n.js";
import { refreshLists, session } from "../core/session.js";

const NAME_PATTERN = "[A-Za-z0-9_\\-]{1,512}";
const FEW_NAMES = 8;

export const isName = (text) => new RegExp(`^${NAME_PATTERN}$`).test(text);

export const button = (label, onclick, { kind = "plain", ...rest } = {}) =>
  h(`button.${kind}`, { type: "button", onclick, ...rest }, label);

/** A button that leads to a change, which a read-only key is not offered. */
export const changeButton = (...described) => !session.me.read_only && button(...described);

export function field(label, control, hint) {
  control.id ||= newId();
  const note = hint && h("p.hint", { id: newId() }, hint);
  if (note) control.setAttribute("aria-describedby", note.id);
  return h("div.field", h("label", { for: control.id }, label), control, note);
}

/** `options` are `[value, label]`, or plain values. */
export function select(options, chosen, onchange = () => {}, attributes = {}) {
  const option = (each) => {
    const [value, label] = Array.isArray(each) ? each : [each, each];
    return h("option", { value, selected: value === (chosen ?? "") }, label);
  };
  const changed = (event) => onchange(event.target.value || null);
  return h("select", { onchange: changed, ...attributes }, options.map(option));
}

/** A choice among the workspaces or peers, which follows those lists. `options()` gives them. */
export function listSelect(options, chosen, onchange, attributes) {
  const onfocus = () => refreshLists().catch(() => {}); // the page reports the same failure
  const control = select([], null, onchange, { onfocus, ...attributes });
  let offered;
  control.offerAgain = (value = control.value) => {
    // What is chosen stays, even if it has left the list.
    const all = [...new Set([...options(), value])].filter(Boolean);
    if (String(all) !== offered) fill(control, [...select(all).options]);
    offered = String(all);
    control.value = value ?? "";
  };
  control.offerAgain(chosen);
  return control;
}

/** A form with one line to search by. Emptying that line ends the search. */
export function searchForm(label, placeholder, value, search, ...rest) {
  const oninput = () => input.value === "" && search("");
  const named = { "aria-label": label, placeholder, autocomplete: "off" };
  const input = h("input", { type: "search", value, oninput, ...named });
  const onsubmit = (event) => {
    event.preventDefault();
    search(input.value.trim());
  };
  const line = h("div.line", input, h("button.primary", t("records.search")));
  return h("form.card.question", { onsubmit, role: "search" }, line, rest);
}

/** Radio buttons that look like one switch. `options` are `[value, label, title?]`. */
export function segments(id, label, options, chosen, onchange) {
  const option = ([value, text, title]) => {
    const state = { id: `${id}-${value}`, name: id, value, checked: value === chosen };
    const input = { type: "radio", "aria-label": title, onchange: () => onchange(value) };
    return h("label", { title }, h("input", { ...input, ...state }), h("span", text));
  };
  return h("div.segments", { role: "radiogroup", "aria-label": label }, options.map(option));
}

export const checkbox = (label, attributes) =>
  h("label.check", h("input", { type: "checkbox", ...attributes }), label);

export const nameInput = (attributes) =>
  h("input", { pattern: NAME_PATTERN, title: t("names.rule"), autocomplete: "off", ...attributes });

/**
 * Ticks for the names that are known, and a line for others. `chosen()` gives them all. A long
 * list scrolls, so those `ticked` come first and are counted.
 * Names of peers that would be new are pointed out, unless `makesPeers` is false.
 */
export function namePicker(legend, known, ticked, { makesPeers = true } = {}) {
  const tick = (name) => checkbox(name, { value: name, checked: ticked.includes(name) });
  const names = [...new Set([...ticked, ...known])];
  const typed = () =>
    others.value
      .split(/[,，、]/)
      .map((name) => name.trim())
      .filter(Boolean);
  const note = h("p.hint", { "aria-live": "polite" });
  const oninput = () => {
    const name = typed().find((each) => !isName(each));
    const fresh = makesPeers ? typed().filter((each) => !session.peers.includes(each)) : [];
    const refused = name && t("names.refused", { name });
    others.setCustomValidity(refused ?? "");
    fill(
      note,
      refused ?? (fresh.length > 0 && t("names.new", { n: fresh.length, names: list(fresh) })),
    );
  };
  const others = h("input", {
    oninput,
    placeholder: t("names.others"),
    "aria-label": `${legend}: ${t("names.others")}`,
    autocomplete: "off",
  });
  const isLong = names.length > FEW_NAMES;
  const tally = h("p.hint");
  const checked = () => [...ticks.querySelectorAll(":checked")].map((input) => input.value);
  const count = () => fill(tally, t("names.ticked", { n: checked().length, all: names.length }));
  const ticks = h(isLong ? "div.ticks.long" : "div.ticks", { onchange: count }, names.map(tick));
  const element = h("fieldset", h("legend", legend), ticks, isLong && count(), others, note);
  element.chosen = () => [...checked(), ...typed()];
  return element;
}
