// Lists, makes and revokes a workspace's keys.
import { fill, h, newId } from "../core/dom.js";
import { list, moment, t, term } from "../core/i18n.js";
import { call, openWorkspace, session } from "../core/session.js";
import { badge, when, who } from "../parts/badges.js";
import { confirm, openDialog } from "../parts/dialog.js";
import {
  button,
  changeButton,
  checkbox,
  field,
  nameInput,
  namePicker,
  segments,
} from "../parts/fields.js";
import { icon } from "../parts/icons.js";
import { empty, notify, pager, region, warning } from "../parts/states.js";

export function keysPage() {
  let page = 1;
  const turnTo = (to) => {
    page = to;
    keys.reload();
  };
  const keys = region(async () => {
    const found = await call("GET", "/keys", { query: { page, reverse: true } });
    const titles = [t("keys.holder"), t("keys.rights"), t("id"), t("keys.made"), t("keys.ends")];
    const head = titles.map((title) => h("th", { scope: "col" }, title));
    const rows = found.items.map((key) => row(key, keys.reload));
    const table = h("table.list", h("thead", h("tr", head, h("td"))), h("tbody", rows));
    return [
      rows.length
        ? h("div.card.scrolls", table)
        : empty("keys", t("keys.none"), t("keys.none.hint")),
      pager(found, turnTo),
    ];
  });
  const make = () => createKey(() => turnTo(1));
  return [
    h("div.actions", changeButton([icon("plus"), t("keys.new")], make, { kind: "primary" })),
    keys,
  ];
}

function row(key, changed) {
  const holder = key.peer ?? term("key", "workspace");
  const own = key.id === session.me.id;
  const expired = key.expires_at && new Date(key.expires_at) <= new Date();
  const revoke = async () => {
    const done = await confirm({
      title: t("keys.revoke.title"),
      content: [h("p", t("keys.revoke.effect", { holder })), own && warning(t("keys.revoke.own"))],
      verb: t("keys.revoke"),
      danger: true,
      act: () => call("DELETE", `/keys/${key.id}`),
    });
    if (!done) return;
    notify(t("keys.revoked"));
    changed();
  };
  const rights = [
    key.peer ? badge("neutral", t("keys.own")) : badge("secret", t("keys.everything")),
    key.read_only && badge("good", t("keys.readonly")),
    key.create_sessions && badge("neutral", t("keys.sessions")),
    key.speaks_for.length > 0 &&
      badge("neutral", t("keys.speaks", { peers: list(key.speaks_for) })),
    key.require_audience && badge("good", t("keys.bot", { peer: key.require_audience })),
    own && badge("accent", t("keys.this")),
  ];
  const label = t("keys.revoke.label", { holder });
  return h(
    "tr",
    h("th", { scope: "row" }, key.peer ? who(key.peer) : holder),
    h("td", h("div.marks", rights)),
    h("td", h("code", key.id)),
    h("td", when(key.created_at)),
    h(
      "td",
      expired ? badge("bad", t("keys.expired")) : key.expires_at ? moment(key.expires_at) : "–",
    ),
    h("td", changeButton(t("keys.revoke"), revoke, { kind: "destructive", "aria-label": label })),
  );
}

async function createKey(changed) {
  const known = h(
    "datalist",
    { id: newId() },
    session.peers.map((value) => h("option", { value })),
  );
  const peer = nameInput({ required: true, list: known.id });
  const sessions = checkbox(t("keys.sessions.ask"));
  const speaksFor = namePicker(t("keys.speaks.ask"), session.peers, []);
  const readOnly = checkbox(t("keys.readonly.ask"));
  const bot = nameInput({ list: known.id });
  const ends = h("input", { type: "datetime-local" });
  const forPeer = [
    field(t("keys.peer"), peer, t("keys.peer.hint")),
    h("details", h("summary", t("keys.further")), h("div.stack", sessions, speaksFor)),
  ];
  const particulars = h("div.stack", forPeer);
  const choose = (kind) => fill(particulars, kind === "peer" ? forPeer : warning(t("keys.danger")));
  const kinds = ["peer", "workspace"].map((kind) => [kind, term("key", kind)]);
  let made;
  const done = await confirm({
    title: t("keys.new"),
    content: [
      segments("key-kind", t("keys.kind"), kinds, "peer", choose),
      particulars,
      readOnly,
      field(t("keys.ends.ask"), ends),
      field(t("keys.bot.ask"), bot, t("keys.bot.hint")),
      known,
    ],
    verb: t("create"),
    act: async () => {
      const rights = particulars.contains(peer) && {
        peer: peer.value,
        create_sessions: sessions.control.checked,
        speaks_for: speaksFor.chosen(),
      };
      const expires_at = ends.value ? new Date(ends.value).toISOString() : null;
      const body = {
        ...rights,
        expires_at,
        require_audience: bot.value || null,
        read_only: readOnly.control.checked,
      };
      made = await call("POST", "/keys", { body });
    },
  });
  if (!done) return;
  showSecret(made.key);
  changed();
  await openWorkspace(session.workspace, session.peer); // the key's peer may be new
}

function showSecret(key) {
  const secret = h("input.secret", { readonly: true, value: key, "aria-label": t("signin.key") });
  const copy = button(t("keys.copy"), async () => {
    secret.select();
    // There is no clipboard over plain HTTP, except on localhost.
    const copied = await navigator.clipboard?.writeText(key).then(
      () => true,
      () => false,
    );
    fill(copy, copied ? t("keys.copied") : t("keys.copy.yourself"));
  });
  const finish = button(t("done"), () => dialog.close(), { kind: "primary" });
  const content = h("div.stack", h("p", t("keys.once")), secret, h("footer", copy, finish));
  const dialog = openDialog("modal", t("keys.ready"), content);
  copy.focus();
}
