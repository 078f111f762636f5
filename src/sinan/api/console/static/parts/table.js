// A list as a table. On a narrow screen each row is a card, with the titles beside its cells.
import { h } from "../core/dom.js";

/** A row is a list of cells. The first names it, and one past the titles holds its actions. */
export function table(titles, rows) {
  const row = ([name, ...cells]) =>
    h(
      "tr",
      h("th", { scope: "row" }, name),
      cells.map((cell, place) => h("td", { "data-title": titles[place + 1] }, cell)),
    );
  const head = rows[0].map((_, place) =>
    titles[place] ? h("th", { scope: "col" }, titles[place]) : h("td"),
  );
  const whole = h("table.list", h("thead", h("tr", head)), h("tbody", rows.map(row)));
  return h("div.card.scrolls", whole);
}
