// Labelled controls.
import { h, newId } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { session } from "../core/session.js";

export const NAME_PATTERN = "[A-Za-z0-9_\\-]{1,512}";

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

/** Ticks for the names that are known, and a line for others. `chosen()` gives them all. */
export function namePicker(legend, known, ticked) {
  const tick = (name) => checkbox(name, { value: name, checked: ticked.includes(name) });
  const names = [...new Set([...known, ...ticked])];
  const others = h("input", {
    placeholder: t("names.others"),
    "aria-label": `${legend}: ${t("names.others")}`,
    autocomplete: "off",
  });
  const element = h("fieldset", h("legend", legend), h("div.ticks", names.map(tick)), others);
  element.chosen = () => [
    ...[...element.querySelectorAll(":checked")].map((input) => input.value),
    ...others.value.split(/[\s,，、]+/).filter(Boolean),
  ];
  return element;
}
