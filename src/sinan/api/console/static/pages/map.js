// Who knows what: entities against peers, by what each wrote or by what each may read.
import { fill, h } from "../core/dom.js";
import { list, number, t } from "../core/i18n.js";
import { call, isManager, pageState, session } from "../core/session.js";
import { avatar, hueOf } from "../parts/badges.js";
import { button, segments } from "../parts/fields.js";
import { empty, pager, region } from "../parts/states.js";
import { orbit } from "./orbit.js";
import { browse } from "./records.js";

const ENTITIES_SHOWN = 20;
const PEERS_SHOWN = 20;

const chosen = pageState(() => ({ measure: "wrote" }));

export function mapPage() {
  const state = chosen();
  const peer = session.peer;
  let page = 1;
  const turnTo = (to) => {
    page = to;
    map.reload();
  };
  const map = region(async () => {
    const found = await call("GET", "/knowledge", { peer, query: { page, size: ENTITIES_SHOWN } });
    if (!found.items.length) return empty("map", t("map.none"), t("map.none.hint"));
    const columns = await (state.measure === "reads" ? readable : written)(found.items);
    const focus = h("section.card.focus");
    const pick = (entity) => {
      for (const name of table.querySelectorAll("tbody th button")) {
        name.ariaPressed = String(name.value === entity.name);
      }
      fill(focus, spotlight(entity));
    };
    const table = matrix(found.items, columns, pick);
    pick(found.items[0]);
    return [h("div.map", h("div.card.scrolls", table), focus), pager(found, turnTo)];
  });
  const measures = [
    ["wrote", t("map.wrote")],
    ["reads", t("map.reads")],
  ];
  const measure = (value) => {
    state.measure = value;
    map.reload();
  };
  return [
    h(
      "div.marks",
      isManager() && segments("measure", t("map.measure"), measures, state.measure, measure),
      !peer && h("span.hint", t("viewer.nobody.hint")),
    ),
    map,
  ];
}

// A column is `{peer, countOf(entity)}`. A count is null where a list that was cut leaves it open.
function written(entities) {
  const totals = new Map();
  for (const { id, records } of entities.flatMap((entity) => entity.peers)) {
    totals.set(id, (totals.get(id) ?? 0) + records);
  }
  const busiest = [...totals.keys()].sort((a, b) => totals.get(b) - totals.get(a));
  const column = (peer) => ({
    peer,
    countOf: ({ peers, count }) =>
      peers.find(({ id }) => id === peer)?.records ??
      (peers.reduce((sum, { records }) => sum + records, 0) < count ? null : 0),
  });
  return busiest.slice(0, PEERS_SHOWN).sort().map(column);
}

function readable() {
  const column = async (peer) => {
    const found = await call("GET", "/entities", { peer, query: { size: 100 } }).catch((error) => {
      if (error.status !== 403) throw error;
      return { items: [], pages: 0 }; // its access has ended
    });
    const counts = new Map(found.items.map(({ name, count }) => [name.toLowerCase(), count]));
    const unlisted = found.pages > 1 ? null : 0;
    return { peer, countOf: ({ name }) => counts.get(name.toLowerCase()) ?? unlisted };
  };
  return Promise.all(session.peers.slice(0, PEERS_SHOWN).map(column));
}

function matrix(entities, columns, pick) {
  const most = Math.max(...entities.flatMap((e) => columns.map((column) => column.countOf(e))));
  const cell = (entity, { peer, countOf }) => {
    const count = countOf(entity);
    if (!count)
      return h("td", h("span.nil", { "aria-label": count ?? "?" }, count === 0 ? "·" : "?"));
    const size = { "--hue": hueOf(peer), "--share": Math.sqrt(count / most) };
    return h("td", h("span.dot", size, number(count)));
  };
  const row = (entity) => {
    const name = button(entity.name, () => pick(entity), { kind: "quiet", value: entity.name });
    return h(
      "tr",
      h("th", { scope: "row" }, name),
      columns.map((column) => cell(entity, column)),
    );
  };
  const head = ({ peer }) => h("th", { scope: "col", title: peer }, avatar(peer), h("span", peer));
  return h(
    "table.matrix",
    h("thead", h("tr", h("th", { scope: "col" }, t("map.entity")), columns.map(head))),
    h("tbody", entities.map(row)),
  );
}

function spotlight(entity) {
  const messages = ({ id, records }) =>
    button(`#${id} · ${number(records)}`, () => browse({ entity: entity.name, session: id }), {
      kind: "chip",
    });
  return [
    h("h2", { dir: "auto" }, entity.name),
    entity.aliases.length > 0 && h("p.hint", t("map.aliases", { names: list(entity.aliases) })),
    orbit(entity),
    entity.sessions.length > 0 && h("div.marks", entity.sessions.map(messages)),
    button(t("map.browse", { n: entity.count }), () => browse({ entity: entity.name })),
  ];
}
