// Who is signed in, to which workspace, and as whom they are looking. It lasts as long as the tab.
import { idsOf, request, requestWithHeaders } from "./api.js";
import { t } from "./i18n.js";
import { forgetPages } from "./page-state.js";

const NOBODY = { me: null, workspaces: [], workspace: null, peers: [], peer: null };

/** `peer` is the viewer: a peer key's own, or the one that another key names, if any. */
export const session = { ...NOBODY };

let key = null;
let switches = 0;

export const savedKey = () => sessionStorage.getItem("sinan.key");

export const isManager = () => session.me.kind !== "peer";

export async function signIn(secret) {
  if (secret !== savedKey()) signOut();
  if (!/^[ -~]+$/.test(secret)) throw new Error(t("signin.malformed"));
  const me = await request(secret, "GET", "v1/me");
  if (me.require_audience) throw new Error(t("signin.bot"));
  key = secret;
  const workspaces = await workspacesOf(me);
  const saved = sessionStorage.getItem("sinan.workspace");
  await openWorkspace(
    workspaces.includes(saved) ? saved : workspaces[0],
    sessionStorage.getItem("sinan.peer"),
  );
  Object.assign(session, { me, workspaces, peer: me.peer ?? session.peer });
  sessionStorage.setItem("sinan.key", secret);
}

export function signOut() {
  key = null;
  switches++;
  Object.assign(session, NOBODY);
  forgetPages();
  for (const name of ["key", "workspace", "peer"]) sessionStorage.removeItem(`sinan.${name}`);
  for (const dialog of document.querySelectorAll("dialog")) dialog.remove();
}

const listed = (path, peer) => idsOf((query) => request(key, "POST", path, { peer, query }));

const workspacesOf = (me) => (me.workspace ? [me.workspace] : listed("v3/workspaces/list"));

const peersOf = async (workspace) =>
  workspace ? (await listed(`v3/workspaces/${workspace}/peers/list`)).sort() : [];

/** Nothing changes if it fails, or if another is asked for before it has opened. */
export async function openWorkspace(workspace, peer = null) {
  const turn = ++switches;
  const peers = await peersOf(workspace);
  if (turn !== switches) return;
  if (workspace !== sessionStorage.getItem("sinan.workspace")) forgetPages();
  Object.assign(session, { workspace, peers });
  sessionStorage.setItem("sinan.workspace", workspace ?? "");
  viewAs(peers.includes(peer) ? peer : null);
}

/** Reads the lists of workspaces and peers again, and tells the controls that offer them. */
export async function refreshLists() {
  const { me, workspace } = session;
  const [workspaces, peers] = await Promise.all([workspacesOf(me), peersOf(workspace)]);
  if (me !== session.me || workspace !== session.workspace) return;
  Object.assign(session, { workspaces, peers });
  for (const control of document.querySelectorAll("select")) control.offerAgain?.();
}

export async function createWorkspace(id) {
  await request(key, "POST", "v3/workspaces", { body: { id } });
  session.workspaces = [...new Set([...session.workspaces, id])];
  await openWorkspace(id);
}

export function viewAs(peer) {
  session.peer = session.me?.peer ?? (peer || null);
  sessionStorage.setItem("sinan.peer", session.peer ?? "");
}

/** A /v1 route of the workspace. With no `peer`, it is called with the key's own rights. */
export const call = async (...asked) => (await callWithHeaders(...asked)).body;

export const callWithHeaders = (method, path, { workspace = session.workspace, ...options } = {}) =>
  requestWithHeaders(key, method, `v1/workspaces/${workspace}${path}`, options);

export const sessionsOf = (peer) =>
  listed(`v3/workspaces/${session.workspace}/sessions/list`, peer);
