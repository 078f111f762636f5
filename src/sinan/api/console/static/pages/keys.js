// Lists, makes and revokes a workspace's keys.
import { fill, h, newId } from "../core/dom.js";
import { list, moment, t, term } from "../core/i18n.js";
import { pageState } from "../core/page-state.js";
import { call, refreshLists, session } from "../core/session.js";
import { badge, facts, when, who } from "../parts/badges.js";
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
import { endOf } from "../parts/limits.js";
import { empty, notify, pagedRegion, warning } from "../parts/states.js";
import { table } from "../parts/table.js";

const shown = pageState("keys", { page: 1 });

export function keysPage() {
  const titles = [
    t("keys.holder"),
    t("keys.rights"),
    t("keys.used"),
    t("keys.made"),
    t("keys.ends"),
  ];
  const read = (page) => call("GET", "/keys", { query: { page, reverse: true } });
  const keys = pagedRegion(shown(), read, ({ items }) =>
    items.length
      ? table(
          titles,
          items.map((key) => row(key, keys.reload)),
        )
      : empty("keys", t("keys.none"), t("keys.none.hint")),
  );
  const make = () => createKey(() => keys.turnTo(1));
  return [
    h("div.actions", changeButton([icon("plus"), t("keys.new")], make, { kind: "primary" })),
    keys,
  ];
}

const lastUse = ({ last_used_at: time }) => (time ? moment(time) : t("keys.unused"));

function row(key, changed) {
  const holder = key.peer ?? term("key", "workspace");
  const called = key.name ? `${holder}, ${key.name}` : holder;
  const own = key.id === session.me.id;
  const revoke = async () => {
    const done = await confirm({
      title: t("keys.revoke.title"),
      content: [
        h("p", t("keys.revoke.effect", { holder: called })),
        facts([
          [t("id"), h("code", key.id)],
          [t("keys.used"), lastUse(key)],
        ]),
        own && warning(t("keys.revoke.own")),
      ],
      verb: t("keys.revoke"),
      danger: true,
      reload: changed,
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
  const label = t("keys.revoke.label", { holder: called });
  return [
    [
      h("div.marks", key.peer ? who(key.peer) : holder, key.name && h("bdi", key.name)),
      h("code.hint", key.id),
    ],
    h("div.marks", rights),
    lastUse(key),
    when(key.created_at),
    endOf(key),
    changeButton(t("keys.revoke"), revoke, { kind: "destructive", "aria-label": label }),
  ];
}

async function createKey(changed) {
  let made;
  const load = async () => {
    await refreshLists();
    const { content, stated } = keyForm();
    return { content, act: async () => (made = await call("POST", "/keys", { body: stated() })) };
  };
  if (!(await confirm({ title: t("keys.new"), verb: t("create"), load, reload: changed }))) return;
  showSecret(made.key);
  changed();
}

function keyForm() {
  const name = h("input", { maxlength: 100, autocomplete: "off" });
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
  const content = [
    segments("key-kind", t("keys.kind"), kinds, "peer", choose),
    particulars,
    field(t("keys.name.ask"), name, t("keys.name.hint")),
    readOnly,
    field(t("keys.ends.ask"), ends),
    field(t("keys.bot.ask"), bot, t("keys.bot.hint")),
    known,
  ];
  const stated = () => ({
    ...(particulars.contains(peer) && {
      peer: peer.value,
      create_sessions: sessions.control.checked,
      speaks_for: speaksFor.chosen(),
    }),
    name: name.value.trim() || null,
    expires_at: ends.value ? new Date(ends.value).toISOString() : null,
    require_audience: bot.value || null,
    read_only: readOnly.control.checked,
  });
  return { content, stated };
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
