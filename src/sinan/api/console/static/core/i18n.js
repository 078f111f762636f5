// The console's own words, numbers and times, in the chosen language.

let strings = {};
let locale = "en";

export async function loadStrings(language) {
  strings = await (await fetch(new URL(`../strings/${language}.json`, import.meta.url))).json();
  locale = document.documentElement.lang = language === "zh" ? "zh-Hans" : "en";
}

/** A string may be `one|many`, chosen by `values.n`. */
export function t(key, values = {}) {
  const [one, many = one] = (strings[key] ?? key).split("|");
  return (values.n === 1 ? one : many).replace(/\{(\w+)\}/g, (_, name) =>
    typeof values[name] === "number" ? number(values[name]) : values[name],
  );
}

/** The name for a value of one of the API's enums, which may grow. */
export const term = (family, value, otherwise = value) =>
  strings[`${family}.${value}`] ?? otherwise;

export const number = (value) => value.toLocaleString(locale);

export const list = (names) => new Intl.ListFormat(locale, { style: "narrow" }).format(names);

export const day = (time) => new Date(time).toLocaleDateString(locale, { dateStyle: "medium" });

export const moment = (time) =>
  new Date(time).toLocaleString(locale, { dateStyle: "medium", timeStyle: "short" });
