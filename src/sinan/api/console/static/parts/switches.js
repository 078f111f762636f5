// The switches for language and theme.
import { h } from "../core/dom.js";
import { t, term } from "../core/i18n.js";
import { language, setLanguage, setTheme, theme } from "../core/preferences.js";
import { segments } from "./fields.js";
import { icon } from "./icons.js";

export function switches() {
  const languages = [
    ["en", h("span", { lang: "en" }, "EN"), "English"],
    ["zh", h("span", { lang: "zh-Hans" }, "中文"), "中文"],
  ];
  const themes = ["system", "light", "dark"].map((name) => [name, icon(name), term("theme", name)]);
  return h(
    "div.switches",
    segments("language", t("language"), languages, language(), setLanguage),
    segments("theme", t("theme"), themes, theme(), setTheme),
  );
}

export const brand = () =>
  h(
    "div.brand",
    h("img", { src: new URL("../icon.svg", import.meta.url), alt: "" }),
    h("span", "Sinan"),
    h("span.hanzi", { lang: "zh-Hans" }, "司南"),
  );
