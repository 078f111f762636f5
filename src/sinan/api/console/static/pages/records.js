// Browses and searches the records that the viewer may read.
import { h } from "../core/dom.js";
import { t, term } from "../core/i18n.js";
import { call, pageState, session } from "../core/session.js";
import { place } from "../parts/badges.js";
import { button, checkbox, field, segments, select } from "../parts/fields.js";
import { icon } from "../parts/icons.js";
import { empty, pager, region } from "../parts/states.js";
import { recordCard } from "../record/card.js";
import { openRecord } from "../record/drawer.js";

const PAGE_SIZE = 25;
const MOST_HITS = 100;
const UNFILTERED = {
  query: "",
  type: "all",
  owner: null,
  entity: null,
  session: null,
  past: false,
};

const filters = pageState(() => ({ ...UNFILTERED }));

/** Goes to the records that meet these filters. They stay out of the address and the history. */
export function browse(chosen) {
  Object.assign(filters(), UNFILTERED, chosen);
  location.hash = "#/records";
}

export function recordsPage() {
  const state = filters();
  const peer = session.peer;
  let page = 1;
  const turnTo = (to) => {
    page = to;
    results.reload();
  };
  const narrow = (name) => (value) => {
    state[name] = value;
    turnTo(1);
  };
  const chip = (name, label) =>
    button([label, icon("close")], () => narrow(name)(null), {
      kind: "chip",
      "aria-label": t("records.unfilter", { name: state[name] }),
    });
  const results = region(async () => {
    const found = await (state.query ? search(state, peer) : listing(state, peer, page));
    const card = (record) => recordCard(record, () => openRecord(record, peer, results.reload));
    return [
      h(
        "div.marks.summary",
        h("span", { role: "status" }, t("records.count", { n: found.total })),
        state.entity && chip("entity", state.entity),
        state.session && chip("session", place(state.session)),
        !peer && h("span.hint", t("viewer.nobody.hint")),
      ),
      found.items.length
        ? h("ol.card.records", found.items.map(card))
        : empty("records", t("records.none"), t("records.none.hint")),
      pager(found, turnTo),
    ];
  });

  const input = h("input", {
    type: "search",
    value: state.query,
    placeholder: t("records.placeholder"),
    "aria-label": t("records.search"),
    autocomplete: "off",
    oninput: () => input.value === "" && narrow("query")(""),
  });
  const onsubmit = (event) => {
    event.preventDefault();
    narrow("query")(input.value.trim());
  };
  const types = ["all", "memory", "message", "document"].map((type) => [type, term("types", type)]);
  const owners = [["", t("records.anyone")], ...session.peers];
  return [
    h(
      "form.card.question",
      { onsubmit, role: "search" },
      h("div.line", input, h("button.primary", t("records.search"))),
      h(
        "div.options",
        segments("type", t("records.type"), types, state.type, narrow("type")),
        field(t("records.owner"), select(owners, state.owner, narrow("owner"))),
        checkbox(t("records.past"), {
          checked: state.past,
          onchange: (event) => narrow("past")(event.target.checked),
        }),
      ),
    ),
    results,
  ];
}

function listing({ type, owner, entity, session, past }, peer, page) {
  const chosen = { type: type === "all" ? null : type, owner, entity, session, include_past: past };
  return call("GET", "/records", { peer, query: { ...chosen, page, size: PAGE_SIZE } });
}

async function search({ query, type, owner, entity, session, past }, peer) {
  const body = {
    query,
    limit: MOST_HITS,
    types: type === "all" ? null : [type],
    entities: entity && [entity],
    include_demoted: past,
    reinforce: false,
  };
  const { hits } = await call("POST", "/recall", { peer, body });
  const items = hits.filter(
    (hit) => (!owner || hit.owner_peer === owner) && (!session || hit.session === session),
  );
  return { items, total: items.length };
}
