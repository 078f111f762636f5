// Asks one question as one viewer, or as two side by side.
import { unless } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { pageState } from "../core/page-state.js";
import { call, isManager, session, sessionsOf } from "../core/session.js";
import { button, field, listSelect, select } from "../parts/fields.js";
import { empty, region } from "../parts/states.js";
import { pathOf, read } from "../record/reading.js";
import { answerColumn, blocksOf } from "./answer.js";

// Corrections are told once to each conversation. With its own, the console uses up no agent's.
const CONVERSATION = "sinan-console";

const asked = pageState("ask", { query: "", beside: null, audience: null });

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

  const others = () => [["", t("ask.alone")], ...session.peers.filter((name) => name !== peer)];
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
        isManager() && field(t("ask.beside"), listSelect(others, state.beside, setting("beside"))),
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
      return { peer, audience, plan, context };
    } catch (error) {
      return { peer, error };
    }
  };
  const answers = await Promise.all((beside ? [viewer, beside] : [viewer]).map(answerFor));
  const column = async (answer, side) =>
    answerColumn(answer, await differences(answer, answers[1 - side]), changed);
  return h(beside ? "div.answers.paired" : "div.answers", await Promise.all(answers.map(column)));
}

/** By id, for each record that the `other` answer lacks: its peer, and whether that may read it. */
async function differences({ context }, other) {
  if (!context || !other?.context) return new Map();
  const { peer } = other;
  const theirs = new Set(blocksOf(other.context).map(({ id }) => id));
  const mayRead = async (block) =>
    peer
      ? (await call("GET", `${pathOf(block)}/access`, { query: { peer } }).catch(unless(404)))
          ?.allowed
      : await read(block, null);
  const entry = async (block) => [block.id, { peer, readable: Boolean(await mayRead(block)) }];
  const lacking = blocksOf(context).filter(({ id, owner_peer }) => owner_peer && !theirs.has(id));
  return new Map(await Promise.all(lacking.map(entry)));
}

async function suggestions(peer, ask) {
  const { items } = await call("GET", "/entities", { peer, query: { size: 6 } });
  const topics = items.map(({ name }) => button(name, () => ask(name), { kind: "chip" }));
  const hint = items.length ? t("ask.start.hint") : t("ask.start.bare");
  return empty("ask", t("ask.start"), hint, h("div.actions", topics));
}
