// Asks one question as one viewer, or as two side by side.
import { fill, h } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { call, isManager, pageState, session, sessionsOf } from "../core/session.js";
import { button, field, select } from "../parts/fields.js";
import { empty, region } from "../parts/states.js";
import { answerColumn } from "./answer.js";

// Corrections are told once to each conversation. With its own, the console uses up no agent's.
const CONVERSATION = "sinan-console";

const asked = pageState(() => ({ query: "", beside: null, audience: null }));

export function prepareQuestion(query, beside) {
  if (session.me) Object.assign(asked(), { query, beside });
}

export function askPage() {
  const state = asked();
  const peer = session.peer;
  if (!isManager() || state.beside === peer || !session.peers.includes(state.beside)) {
    state.beside = null;
  }
  const input = h("input", {
    id: "question",
    value: state.query,
    placeholder: t("ask.placeholder"),
    "aria-label": t("ask.question"),
    maxlength: 25000,
    autocomplete: "off",
  });
  const ask = (query = input.value) => {
    state.query = (input.value = query).trim();
    answers.reload();
  };
  const setting = (name) => (value) => {
    state[name] = value;
    ask();
  };
  const answers = region(() =>
    state.query ? compare(state, peer, () => answers.reload()) : suggestions(peer, ask),
  );

  const others = [["", t("ask.alone")], ...session.peers.filter((name) => name !== peer)];
  const audience = select([], null, setting("audience"));
  const offer = (sessions) => {
    const names = new Set([state.audience, ...sessions].filter(Boolean));
    fill(audience, [...select([["", t("ask.unheard")], ...names], state.audience).options]);
    audience.value = state.audience ?? "";
  };
  offer([]);
  sessionsOf(peer).then(offer, () => {}); // the answer below reports the same failure

  const onsubmit = (event) => {
    event.preventDefault();
    ask();
  };
  return [
    h(
      "form.card.question",
      { onsubmit },
      h("div.line", input, h("button.primary", t("ask.submit"))),
      h(
        "div.options",
        isManager() && field(t("ask.beside"), select(others, state.beside, setting("beside"))),
        field(t("ask.audience"), audience),
      ),
    ),
    answers,
  ];
}

async function compare({ query, beside, audience }, viewer, changed) {
  const answerFor = async (peer) => {
    const body = { query, audience };
    try {
      const [plan, context] = await Promise.all([
        call("POST", "/route", { peer, body }),
        call("POST", "/context", { peer, body: { ...body, conversation: CONVERSATION } }),
      ]);
      return { peer, plan, context };
    } catch (error) {
      return { peer, error };
    }
  };
  const answers = await Promise.all((beside ? [viewer, beside] : [viewer]).map(answerFor));
  const column = (answer, side) => answerColumn(answer, answers[1 - side], changed);
  return h(beside ? "div.answers.paired" : "div.answers", answers.map(column));
}

async function suggestions(peer, ask) {
  const { items } = await call("GET", "/entities", { peer, query: { size: 6 } });
  const topics = items.map(({ name }) => button(name, () => ask(name)));
  const hint = items.length ? t("ask.start.hint") : t("ask.start.bare");
  return empty("ask", t("ask.start"), hint, h("div.actions", topics));
}
