// Lists the documents that the viewer may read, and stores files as its own.
import { h } from "../core/dom.js";
import { number, t, term } from "../core/i18n.js";
import { call, session } from "../core/session.js";
import { place, ruleBadge, when, who } from "../parts/badges.js";
import { confirm, report } from "../parts/dialog.js";
import { button, changeButton, field, select } from "../parts/fields.js";
import { icon } from "../parts/icons.js";
import { empty, pager, region, warning } from "../parts/states.js";
import { openRecord } from "../record/drawer.js";
import { documentPath } from "../record/reading.js";

export function documentsPage() {
  const peer = session.peer;
  let page = 1;
  const turnTo = (to) => {
    page = to;
    documents.reload();
  };
  const row = (each) => {
    const open = () => openRecord({ id: each.id, type: "document" }, peer, documents.reload);
    const name = button(each.name, open, { kind: "wording", id: `document-${each.id}` });
    return h(
      "tr",
      h("th", { scope: "row", dir: "auto" }, name),
      h("td", who(each.owner_peer)),
      h("td", h("div.marks", ruleBadge(each), each.session && place(each.session))),
      h("td", number(each.section_count)),
      h("td", when(each.created_at)),
      h("td"),
    );
  };
  const documents = region(async () => {
    const found = await call("GET", "/documents", { peer, query: { page } });
    const titles = [t("name"), t("records.owner"), t("access.visibility"), t("documents.sections")];
    const head = [...titles, t("record.written")].map((title) => h("th", { scope: "col" }, title));
    const rows = h("tbody", found.items.map(row));
    const table = h("table.list", h("thead", h("tr", head, h("td"))), rows);
    return [
      found.items.length
        ? h("div.card.scrolls", table)
        : empty("documents", t("documents.none"), t("documents.none.hint")),
      pager(found, turnTo),
    ];
  });
  const add = peer
    ? changeButton([icon("plus"), t("documents.add")], () => upload(peer, documents.reload), {
        kind: "primary",
      })
    : h("p.hint", t("documents.nobody"));
  return [h("div.actions", add), documents];
}

async function upload(peer, changed) {
  const files = h("input", { type: "file", multiple: true, required: true });
  const rules = ["private", "workspace"].map((value) => [value, term("visibility", value)]);
  const visibility = select([["", t("documents.readers.kept")], ...rules]);
  const remarks = new Map();
  const act = async () => {
    for (const file of files.files) {
      const body = new FormData();
      body.set("file", file);
      if (visibility.value) body.set("visibility", visibility.value);
      const stored = await call("PUT", documentPath(file.name), { peer, body }).catch((error) => {
        throw new Error(`${file.name}: ${error.message}`);
      });
      remarks.set(file.name, stored.warnings);
    }
  };
  const content = [
    field(t("documents.files"), files, t("documents.files.hint", { peer })),
    field(t("access.visibility"), visibility),
  ];
  const done = await confirm({ title: t("documents.add"), content, verb: t("save"), act });
  if (remarks.size) changed();
  const warnings = [...remarks].flatMap(([name, said]) => said.map((text) => `${name}: ${text}`));
  if (done || warnings.length) await report(t("documents.stored"), warnings.map(warning));
}
