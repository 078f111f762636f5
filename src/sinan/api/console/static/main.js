// Starts the console, and decides between the sign-in screen and the workspace.
import { whenKeyEnds } from "./core/api.js";
import { fill } from "./core/dom.js";
import { loadStrings, t } from "./core/i18n.js";
import { applyTheme, language, whenLanguageChanges } from "./core/preferences.js";
import { openWorkspace, refreshLists, savedKey, session, signIn, signOut } from "./core/session.js";
import { prepareQuestion } from "./pages/ask.js";
import { closeDialogs } from "./parts/dialog.js";
import { showPage, shell } from "./parts/shell.js";
import { signInScreen } from "./parts/sign-in.js";
import { reopenRecord } from "./record/drawer.js";

function draw(problem) {
  closeDialogs();
  const focused = document.activeElement?.id;
  fill(document.getElementById("app"), session.me ? shell(draw) : signInScreen(draw, problem));
  if (session.me) showPage();
  const first = document.querySelector(session.me ? "h1" : "#key");
  (document.getElementById(focused) ?? first).focus();
}

// A link may carry a key. It leaves the address bar before anything else happens.
function takeLink() {
  const link = new URLSearchParams(location.hash.slice(1));
  if (!link.has("key")) return null;
  history.replaceState(null, "", location.pathname);
  return link;
}

async function start(link) {
  applyTheme();
  await loadStrings(language());
  const key = link?.get("key") ?? savedKey();
  try {
    if (key) await signIn(key);
    if (link?.has("as")) await openWorkspace(session.workspace, link.get("as"));
    if (link?.has("ask")) prepareQuestion(link.get("ask"), link.get("beside"));
    draw();
    if (session.me && !link) reopenRecord(showPage);
  } catch (error) {
    draw(error);
  }
}

whenKeyEnds(() => {
  const signedIn = session.me;
  signOut();
  if (signedIn) draw(new Error(t("signin.ended")));
});
whenLanguageChanges(async () => {
  await loadStrings(language());
  draw();
});
addEventListener("hashchange", () => {
  const link = takeLink();
  closeDialogs();
  if (link) start(link);
  else if (session.me) showPage({ focus: true });
});
addEventListener("focus", () => session.me && refreshLists().catch(() => {}));
start(takeLink());
