// The frame around every page: navigation, the workspace, and as whom the user is looking.
import { fill, h } from "../core/dom.js";
import { t, term } from "../core/i18n.js";
import * as account from "../core/session.js";
import { askPage } from "../pages/ask.js";
import { documentsPage } from "../pages/documents.js";
import { groupsPage } from "../pages/groups.js";
import { healthPage } from "../pages/health.js";
import { keysPage } from "../pages/keys.js";
import { mapPage } from "../pages/map.js";
import { peersPage } from "../pages/peers.js";
import { personPage } from "../pages/person.js";
import { recordsPage } from "../pages/records.js";
import { reviewPage } from "../pages/review.js";
import { settingsPage } from "../pages/settings.js";
import { confirm } from "./dialog.js";
import { button, field, isName, listSelect, nameInput } from "./fields.js";
import { icon } from "./icons.js";
import { empty, problem } from "./states.js";
import { brand, switches } from "./switches.js";

const { session, isManager } = account;

// `viewed` pages show what one viewer may read. `managed` ones need a workspace key.
// `one` draws the page for one of its items, at `#/name/item`.
const PAGES = [
  { name: "ask", draw: askPage, viewed: true },
  { name: "records", draw: recordsPage, viewed: true },
  { name: "documents", draw: documentsPage, viewed: true },
  { name: "map", draw: mapPage, viewed: true },
  { name: "review", draw: reviewPage, viewed: true },
  { name: "keys", draw: keysPage, managed: true },
  { name: "peers", draw: peersPage, one: personPage, managed: true },
  { name: "groups", draw: groupsPage, managed: true },
  { name: "settings", draw: settingsPage },
  { name: "health", draw: healthPage, managed: true },
];

const offered = () => PAGES.filter((page) => isManager() || !page.managed);

export function shell(redraw) {
  const link = ({ name }) => h("a", { href: `#/${name}` }, icon(name), term("page", name));
  const leave = () => {
    account.signOut();
    redraw();
  };
  return h(
    "div.shell",
    button(t("skip"), () => document.querySelector("h1").focus(), { kind: "skip" }),
    h(
      "aside.sidebar",
      brand(),
      workspaceChooser(redraw),
      h("nav", { "aria-label": t("nav") }, offered().map(link)),
      h(
        "div.account",
        h(
          "span",
          term("key", session.me.kind),
          session.me.peer && ` · ${session.me.peer}`,
          session.me.read_only && ` · ${t("keys.readonly")}`,
        ),
        button(t("signout"), leave, { kind: "quiet" }),
      ),
      switches(),
    ),
    h("main"),
  );
}

export function showPage({ focus = false } = {}) {
  const [, asked, part = ""] = location.hash.split("/");
  const page = offered().find(({ name }) => name === asked) ?? PAGES[0];
  const item = page.one && isName(part) && part;
  account.refreshLists().catch(() => {}); // the page reports the same failure
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#/${page.name}` ? "page" : null;
  }
  document.title = `${term("page", page.name)} · Sinan`;
  const title = h("h1", { tabindex: -1 }, item || term("page", page.name));
  const body = h("div.page");
  const draw = () =>
    fill(
      body,
      session.workspace
        ? item
          ? page.one(item)
          : page.draw()
        : empty("workspace", t("workspace.none"), t("workspace.make")),
    );
  const chooser =
    (page.viewed || item) && isManager() && session.workspace ? viewerChooser(draw) : null;
  const heading = h("div", title, h("p.hint", term(item ? "lead.one" : "lead", page.name)));
  fill(document.querySelector("main"), h("header.heading", heading, chooser), draw());
  if (focus) title.focus();
}

function viewerChooser(draw) {
  const choose = (peer) => {
    account.viewAs(peer);
    draw();
  };
  const viewers = () => [["", t("viewer.nobody")], ...session.peers];
  const control = listSelect(viewers, session.peer, choose, { id: "viewer" });
  return h("div.viewer", icon("eye"), field(t("viewer"), control));
}

function workspaceChooser(redraw) {
  if (session.me.kind !== "admin") {
    return h("div.workspace", h("div.field", h("span.label", t("workspace")), session.workspace));
  }
  // It shows the workspace that changes go to, which is the old one until the new has opened.
  const open = (name) => {
    chooser.value = session.workspace;
    const failed = ({ message, said }) => {
      const error = {
        message: `${t("workspace.failed", { name, old: session.workspace })}\n${message}`,
        said,
      };
      showPage();
      document.querySelector(".page").prepend(problem(error));
    };
    account.openWorkspace(name).then(() => redraw(), failed);
  };
  const chooser = listSelect(() => session.workspaces, session.workspace, open, {
    id: "workspace",
  });
  const create = async () => {
    const name = nameInput({ required: true });
    const made = await confirm({
      title: t("workspace.new"),
      content: field(t("name"), name, t("names.rule")),
      verb: t("create"),
      workspace: null,
      act: () => account.createWorkspace(name.value),
    });
    if (made) redraw();
  };
  return h(
    "div.workspace",
    field(t("workspace"), chooser),
    button(icon("plus"), create, { "aria-label": t("workspace.new"), title: t("workspace.new") }),
  );
}
