// Lists the documents that the viewer may read, and stores files as its own.
import { h } from "../core/dom.js";
import { number, t, term } from "../core/i18n.js";
import { pageState } from "../core/page-state.js";
import { call, session } from "../core/session.js";
import { explainWarning } from "../core/wording.js";
import { place, ruleBadge, when, who } from "../parts/badges.js";
import { confirm, report } from "../parts/dialog.js";
import { button, changeButton, field, select } from "../parts/fields.js";
import { icon } from "../parts/icons.js";
import { banner, empty, pagedRegion } from "../parts/states.js";
import { table } from "../parts/table.js";
import { openRecord } from "../record/drawer.js";
import { documentPath } from "../record/reading.js";

const shown = pageState("documents", { page: 1 });

export function documentsPage() {
  const peer = session.peer;
  const row = (each) => {
    const open = () => openRecord({ id: each.id, type: "document" }, peer, documents.reload);
    const name = button(each.name, open, { kind: "wording", id: `document-${each.id}` });
    return [
      name,
      who(each.owner_peer),
      h("div.marks", ruleBadge(each), each.session && place(each.session)),
      number(each.section_count),
      when(each.created_at),
    ];
  };
  const titles = [
    t("name"),
    t("records.owner"),
    t("access.visibility"),
    t("documents.sections"),
    t("record.written"),
  ];
  const read = (page) => call("GET", "/documents", { peer, query: { page } });
  const documents = pagedRegion(shown(), read, ({ items }) =>
    items.length
      ? table(titles, items.map(row))
      : empty("documents", t("documents.none"), t("documents.none.hint")),
  );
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
  const act = async (workspace) => {
    for (const file of files.files) {
      const body = new FormData();
      body.set("file", file);
      if (visibility.value) body.set("visibility", visibility.value);
      const options = { workspace, peer, body };
      const stored = await call("PUT", documentPath(file.name), options).catch((error) => {
        throw Object.assign(error, { message: `${file.name}: ${error.message}` });
      });
      remarks.set(file.name, stored.warnings);
    }
  };
  const content = [
    field(t("documents.files"), files, t("documents.files.hint", { peer })),
    field(t("access.visibility"), visibility),
  ];
  const done = await confirm({
    title: t("documents.add"),
    content,
    verb: t("save"),
    act,
    reload: changed,
  });
  if (remarks.size) changed();
  const warnings = [...remarks].flatMap(([name, said]) =>
    said.map(explainWarning).map((each) => ({ ...each, message: `${name}: ${each.message}` })),
  );
  if (done || warnings.length)
    await report(
      t("documents.stored"),
      warnings.map((each) => banner("warn", each)),
    );
}
