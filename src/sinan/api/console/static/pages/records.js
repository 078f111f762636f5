// Browses and searches the records that the viewer may read.
import { h } from "../core/dom.js";
import { t, term } from "../core/i18n.js";
import { pageState } from "../core/page-state.js";
import { call, session } from "../core/session.js";
import { place } from "../parts/badges.js";
import { button, checkbox, field, listSelect, searchForm, segments } from "../parts/fields.js";
import { icon } from "../parts/icons.js";
import { empty, pagedRegion, serverWarning } from "../parts/states.js";
import { recordCard } from "../record/card.js";
import { openRecord } from "../record/drawer.js";
import { readAny } from "../record/reading.js";

const PAGE_SIZE = 25;
const MOST_HITS = 100;
const RECORD_ID = /^[\w-]{21}$/;
const TYPES = ["all", "memory", "pinned", "message", "document"];
const UNFILTERED = {
  query: "",
  type: "all",
  owner: null,
  entity: null,
  session: null,
  past: false,
  page: 1,
};

const filters = pageState("records", UNFILTERED);

/** Goes to the records that meet these filters. */
export function browse(chosen) {
  Object.assign(filters(), UNFILTERED, chosen);
  location.hash = "#/records";
}

export function recordsPage() {
  const state = filters();
  const peer = session.peer;
  const narrow = (name) => (value) => {
    state[name] = value;
    results.turnTo(1);
  };
  const chip = (name, label) =>
    button([label, icon("close")], () => narrow(name)(null), {
      kind: "chip",
      "aria-label": t("records.unfilter", { name: state[name] }),
    });
  const card = (record) => recordCard(record, () => openRecord(record, peer, results.reload));
  const read = (page) => (state.query ? search(state, peer) : listing(state, peer, page));
  const results = pagedRegion(state, read, ({ items, total: n, cut, warnings = [] }) => [
    h(
      "div.marks.summary",
      h("span", { role: "status" }, cut ? t("records.cut", { n }) : t("records.count", { n })),
      state.entity && chip("entity", state.entity),
      state.session && chip("session", place(state.session)),
      !peer && h("span.hint", t("viewer.nobody.hint")),
    ),
    warnings.map(serverWarning),
    items.length
      ? h("ol.card.records", items.map(card))
      : empty("records", t("records.none"), t("records.none.hint")),
  ]);

  const types = TYPES.map((type) => [type, term("types", type)]);
  const owners = () => [["", t("records.anyone")], ...session.peers];
  const options = h(
    "div.options",
    segments("type", t("records.type"), types, state.type, narrow("type")),
    field(t("records.owner"), listSelect(owners, state.owner, narrow("owner"))),
    checkbox(t("records.past"), {
      checked: state.past,
      onchange: (event) => narrow("past")(event.target.checked),
    }),
  );
  return [
    searchForm(
      t("records.search"),
      t("records.placeholder"),
      state.query,
      narrow("query"),
      options,
    ),
    results,
  ];
}

const typeOf = (chosen) => (chosen === "all" ? null : chosen === "pinned" ? "memory" : chosen);

function listing({ type, owner, entity, session, past }, peer, page) {
  const chosen = { type: typeOf(type), pinned: type === "pinned", owner, entity, session };
  const query = { ...chosen, include_past: past, page, size: PAGE_SIZE };
  return call("GET", "/records", { peer, query });
}

/** An id finds its record whatever the filters say. */
async function search({ query, type, owner, entity, session, past }, peer) {
  const named = RECORD_ID.test(query) && (await readAny(query, peer));
  if (named) return { items: [named], total: 1, pages: 1 };
  const body = {
    query,
    limit: MOST_HITS,
    types: typeOf(type) && [typeOf(type)],
    pinned: type === "pinned",
    owner,
    session,
    entities: entity && [entity],
    include_demoted: past,
    include_retired: past,
    reinforce: false,
  };
  const { hits, warnings } = await call("POST", "/recall", { peer, body });
  return {
    items: hits,
    total: hits.length,
    pages: 1,
    cut: hits.length === MOST_HITS,
    warnings: warnings.filter((said) => said.startsWith("memory_off")),
  };
}
