// The language and the theme. Each follows the system until the user chooses.

let languageChanged = () => {};

export function language() {
  const preferred = [localStorage.getItem("sinan.language"), ...navigator.languages];
  return preferred.map((tag) => tag?.slice(0, 2)).find((tag) => ["en", "zh"].includes(tag)) ?? "en";
}

export function setLanguage(chosen) {
  localStorage.setItem("sinan.language", chosen);
  languageChanged();
}

export function whenLanguageChanges(listener) {
  languageChanged = listener;
}

export const theme = () => localStorage.getItem("sinan.theme") ?? "system";

export function setTheme(chosen) {
  localStorage.setItem("sinan.theme", chosen);
  applyTheme();
}

export function applyTheme() {
  document.documentElement.dataset.theme = theme();
}
