// Who knows what: entities against peers, by what each wrote or by what each may read.
import { fill, h } from "../core/dom.js";
import { list, number, t } from "../core/i18n.js";
import { pageState } from "../core/page-state.js";
import { call, isManager, session } from "../core/session.js";
import { avatar, hueOf, who } from "../parts/badges.js";
import { button, searchForm, segments } from "../parts/fields.js";
import { empty, pagedRegion, region } from "../parts/states.js";
import { orbit } from "./orbit.js";
import { browse } from "./records.js";

const ENTITIES_SHOWN = 20;
const PEERS_SHOWN = 50;
const SESSIONS_SHOWN = 20;

// `measure` is the list of an entity that the table shows: `peers`, who wrote, or `readers`.
const chosen = pageState("map", { measure: "peers", search: "", page: 1, entity: null });

// A declared name may hold control characters. No route takes those, and a space means the same.
const oneLine = (name) => name.replace(/\p{Cc}/gu, " ");

export function mapPage() {
  const state = chosen();
  const peer = session.peer;
  // Only a key that names no peer is told who may read.
  const whole = (name, readers) => {
    const asked = readers ? { query: { readers, among: peer } } : { peer };
    return call("GET", `/knowledge/${encodeURIComponent(oneLine(name))}`, asked);
  };
  const read = (page) =>
    call("GET", "/knowledge", {
      peer,
      query: { page, size: ENTITIES_SHOWN, search: state.search },
    });
  const map = pagedRegion(state, read, async ({ items, total }) => {
    const { measure, search } = state;
    if (!items.length) {
      return search
        ? empty("map", t("map.unfound"), t("map.unfound.hint"))
        : empty("map", t("map.none"), t("map.none.hint"));
    }
    // The page's own lists stop at those who wrote most.
    const lists = await Promise.all(items.map(({ name }) => whole(name, measure === "readers")));
    const rows = items.map(({ name }, place) => ({ name, holders: lists[place][measure] }));
    const peers = busiest(rows);
    const focus = h("div");
    const show = (name) => {
      for (const each of table.querySelectorAll("tbody th button")) {
        each.ariaPressed = String(each.value === name);
      }
      const card = region(async () => spotlight(await whole(name, isManager())));
      card.classList.add("card", "focus");
      fill(focus, card);
    };
    const table = matrix(rows, peers.slice(0, PEERS_SHOWN).sort(), (name) => {
      show((state.entity = name));
      focus.scrollIntoView({ block: "nearest" });
    });
    show((items.find(({ name }) => name === state.entity) ?? items[0]).name);
    return [
      h(
        "div.marks.summary",
        h("span", { role: "status" }, t("map.count", { n: total })),
        peers.length > PEERS_SHOWN &&
          h("span.hint", t("map.cut", { n: PEERS_SHOWN, all: peers.length })),
        !peer && h("span.hint", t("viewer.nobody.hint")),
        peer && measure === "readers" && h("span.hint", t("map.among", { peer })),
      ),
      h("div.map", h("div.card.scrolls", table), focus),
    ];
  });
  const measures = [
    ["peers", t("map.wrote")],
    ["readers", t("map.reads")],
  ];
  const measure = (value) => {
    state.measure = value;
    map.reload();
  };
  const search = (value) => {
    state.search = value;
    map.turnTo(1);
  };
  const options =
    isManager() &&
    h("div.options", segments("measure", t("map.measure"), measures, state.measure, measure));
  return [searchForm(t("map.search"), t("map.search"), state.search, search, options), map];
}

function busiest(rows) {
  const totals = new Map();
  for (const { id, records } of rows.flatMap(({ holders }) => holders)) {
    totals.set(id, (totals.get(id) ?? 0) + records);
  }
  return [...totals.keys()].sort((a, b) => totals.get(b) - totals.get(a));
}

function matrix(rows, peers, pick) {
  const most = Math.max(...rows.map(({ holders }) => holders[0]?.records ?? 0));
  const cell = (peer, count) => {
    if (!count) return h("td", h("span.nil", { "aria-label": 0 }, "·"));
    const size = { "--hue": hueOf(peer), "--share": Math.sqrt(count / most) };
    return h("td", h("span.dot", size, number(count)));
  };
  const row = ({ name, holders }) => {
    const counts = new Map(holders.map(({ id, records }) => [id, records]));
    return h(
      "tr",
      h(
        "th",
        { scope: "row" },
        button(name, () => pick(name), { kind: "quiet", value: name }),
      ),
      peers.map((peer) => cell(peer, counts.get(peer))),
    );
  };
  const head = (peer) => h("th", { scope: "col", title: peer }, avatar(peer), h("span", peer));
  return h(
    "table.matrix",
    h("thead", h("tr", h("th", { scope: "col" }, t("map.entity")), peers.map(head))),
    h("tbody", rows.map(row)),
  );
}

function spotlight(entity) {
  const { aliases, sessions, count } = entity;
  const name = oneLine(entity.name);
  const messages = ({ id, records }) =>
    button(`#${id} · ${number(records)}`, () => browse({ entity: name, session: id }), {
      kind: "chip",
    });
  const rest = sessions.length - SESSIONS_SHOWN;
  return [
    h("h2", { dir: "auto" }, name),
    aliases.length > 0 && h("p.hint", t("map.aliases", { names: list(aliases) })),
    orbit(entity),
    button(t("map.browse", { n: count }), () => browse({ entity: name })),
    holderList(t("map.wrote"), entity.peers),
    entity.readers && holderList(t("map.reads"), entity.readers),
    h(
      "div.marks",
      sessions.slice(0, SESSIONS_SHOWN).map(messages),
      rest > 0 && h("span.hint", t("more", { n: rest })),
    ),
  ];
}

function holderList(title, holders) {
  const item = ({ id, records }) => h("li", who(id), h("span.hint", number(records)));
  return h(
    "section",
    h("h3", `${title} · ${number(holders.length)}`),
    h("ul.readers", { tabindex: 0, "aria-label": title }, holders.map(item)),
  );
}
