// The screen that asks for a key.
import { fill, h } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { signIn } from "../core/session.js";
import { field } from "./fields.js";
import { problem } from "./states.js";
import { brand, switches } from "./switches.js";

export function signInScreen(signedIn, earlier) {
  document.title = "Sinan";
  // It has no name, so no submission of the form could put it into an address.
  const key = h("input", { id: "key", type: "password", required: true, autocomplete: "off" });
  const explain = (error) => problem(error.status === 401 ? Error(t("signin.unknown")) : error);
  const failure = h("div", earlier && explain(earlier));
  const onsubmit = (event) => {
    event.preventDefault();
    signIn(key.value.trim()).then(
      () => signedIn(),
      (error) => fill(failure, explain(error)),
    );
  };
  return h(
    "main.sign-in",
    h(
      "form.card.stack",
      { onsubmit },
      brand(),
      h("div", h("h1", t("signin.title")), h("p.hint", t("signin.lead"))),
      field(t("signin.key"), key, t("signin.kept")),
      failure,
      h("button.primary", t("signin.submit")),
    ),
    switches(),
  );
}
