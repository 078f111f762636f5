// The workspace's settings for memory, and the state of the embedder.
import { fill, h, newId } from "../core/dom.js";
import { number, t, term } from "../core/i18n.js";
import { call, callWithHeaders, isManager, session } from "../core/session.js";
import { badge, facts, modelBadge } from "../parts/badges.js";
import { confirm } from "../parts/dialog.js";
import { field, select } from "../parts/fields.js";
import { notify, refusal, region } from "../parts/states.js";

export function settingsPage() {
  const settings = region(async () =>
    form(await callWithHeaders("GET", "/settings"), settings.reload),
  );
  return [settings, isManager() && region(async () => embedderCard(await call("GET", "/status")))];
}

function form({ body: saved, headers }, reload) {
  const mayChange = isManager() && !session.me.read_only;
  const numeric = (value, range) => h("input", { type: "number", required: true, value, ...range });
  const toggle = (checked) => h("input.toggle", { type: "checkbox", role: "switch", checked });
  const enabled = toggle(saved.memory_enabled);
  const learning = toggle(saved.learning);
  const limit = numeric(saved.digest_limit, { min: 1, max: 20 });
  const threshold = numeric(saved.threshold, { min: 0, max: 1, step: "any" });
  const visibilities = ["private", "workspace"].map((name) => [name, term("visibility", name)]);
  const visibility = select(visibilities, saved.default_visibility);
  const policies = ["warn", "redact", "refuse"].map((name) => [name, term("secrets", name)]);
  const secrets = select(policies, saved.secrets);
  const failure = h("div");

  const onsubmit = async (event) => {
    event.preventDefault();
    const stated = {
      memory_enabled: enabled.checked,
      digest_limit: limit.valueAsNumber,
      default_visibility: visibility.value,
      threshold: threshold.valueAsNumber,
      secrets: secrets.value,
      learning: learning.checked,
    };
    // Only what was changed is sent, so that the rest keep following their defaults.
    const body = Object.fromEntries(Object.entries(stated).filter(([k, v]) => v !== saved[k]));
    const act = async () => {
      const options = { body, ifMatch: headers.get("ETag") };
      ({ body: saved, headers } = await callWithHeaders("PATCH", "/settings", options));
      notify(Object.keys(body).length ? t("settings.saved") : t("settings.same"));
    };
    const content = [
      body.memory_enabled === false && h("p", t("settings.off.effect")),
      body.default_visibility === "workspace" && h("p", t("settings.shared.effect")),
      body.learning && h("p", t("settings.learning.effect")),
    ].filter(Boolean);
    fill(failure);
    if (content.length)
      await confirm({ title: t("settings.sure"), content, verb: t("save"), act, reload });
    else await act().catch((error) => fill(failure, refusal(error, reload)));
  };
  const id = newId();
  return h(
    "form.card.stack.settings",
    { onsubmit, "aria-labelledby": id },
    h("h2", { id }, t("settings.memory")),
    h(
      "fieldset",
      { disabled: !mayChange },
      field(t("settings.enabled"), enabled, t("settings.enabled.hint")),
      field(t("settings.limit"), limit, t("settings.limit.hint")),
      field(t("settings.shared"), visibility, t("settings.shared.hint")),
      field(t("settings.threshold"), threshold, t("settings.threshold.hint")),
      field(t("settings.secrets"), secrets, t("settings.secrets.hint")),
      field(t("settings.learning"), learning, t("settings.learning.hint")),
    ),
    failure,
    mayChange ? h("footer", h("button.primary", t("save"))) : h("p.hint", t("settings.theirs")),
  );
}

function embedderCard({ embedder, pending }) {
  const state = embedder ? modelBadge(embedder.state) : badge("neutral", t("embedder.off"));
  return h(
    "section.card.stack.settings",
    h("h2.marks", t("embedder"), state),
    embedder
      ? facts([
          [t("embedder.model"), h("code", embedder.model)],
          [t("embedder.waiting"), number(pending.embeddings)],
        ])
      : h("p.hint", t("embedder.off.hint")),
    embedder?.changed && h("p.hint", t("embedder.changed")),
  );
}
