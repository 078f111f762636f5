// Puts what the server says in English into the chosen language.
import { t, term } from "./i18n.js";

const REASONS = [
  [/^matches the query$/, "why.query"],
  [/^mentions (.+)$/, "why.mentions"],
  [/^matches (.+)$/, "why.matches"],
  [/^near the query in meaning$/, "why.meaning"],
  [/^part of an exchange that matches$/, "why.exchange"],
  [/^said by (.+), whom the query names$/, "why.speaker"],
  [/^from the time that the query names$/, "why.time"],
  [/^is like the query \(similarity (.+)\)$/, "why.similar"],
  [/^holds an identifier in the query \(similarity (.+)\)$/, "why.identifier"],
  [/^the query meets its trigger$/, "why.trigger"],
  [/^may update a memory that matches$/, "why.updates"],
  [/^the nearest, under the threshold$/, "why.nearest"],
  [/^corrects .+, which was served before$/, "why.corrects"],
  [/^a memory that was served before no longer holds/, "why.withdrawn"],
  [/^is pinned$/, "why.pinned"],
  [/^in the profile of (.+)$/, "why.profile"],
  [/^the route leads to (?:session|peer) (.+)$/, "why.route"],
];

const REFUSALS = [
  [/^The access of peer (.+) has ended/, "said.ended"],
  [/^allowed_groups names a group that does not exist: ([^.]+)/, "said.group"],
  [/^Peer (\S+) not found/, "said.peer"],
  [/^Workspace (\S+) not found/, "said.workspace"],
  [/^The audience, session (\S+), was not found/, "said.session"],
  [/^Record not found/, "record.gone.hint"],
  [/^Memory \S+ (?:is now at version|has changed|is already)/, "error.changed"],
  [/^Memory is switched off/i, "said.off"],
  [/^expires_at is in the past/, "said.past"],
  [/^require_audience names the peer that the key answers as: (.+)\./, "said.bot"],
  [/secret: it holds a credential \((.+)\), which this workspace refuses/, "said.secret.refused"],
];

const WARNINGS = [
  [/^secret: it holds a credential \((.+)\), which its readers/, "said.secret"],
  [/^secret: it holds a credential \((.+)\), which was stored as/, "said.secret.redacted"],
  [/^scope_dropped:/, "said.scope"],
  [/^about_dropped:/, "said.about"],
  [/^shared_differently:/, "said.shared"],
  [/^guard_retired:/, "said.guard"],
  [/^memory_off:/, "said.off"],
  [/^injection:/, "said.injection"],
];

function worded(wordings, said) {
  const [pattern, key] = wordings.find(([each]) => each.test(said)) ?? [];
  return key && t(key, { what: said.match(pattern)[1] });
}

export const relevance = (reason) =>
  reason
    .split("; ")
    .map((part) => worded(REASONS, part) ?? part)
    .join(" · ");

// Each gives `{message, said}`. `said` has the server's own words, where the message tells less.
function explained(wordings, said, otherwise) {
  const message = worded(wordings, said);
  return message ? { message } : { message: otherwise, said };
}

export const explainWarning = (said) => explained(WARNINGS, said, t("said.warning"));

export function explainRefusal(status, detail) {
  if (status === 412) return { message: t("error.changed") };
  const problem = ({ loc, msg }) => `${loc.slice(1).join(".")}: ${msg}`;
  const said = Array.isArray(detail) ? detail.map(problem).join("\n") : detail;
  return explained(REFUSALS, said, term("refused", status, t("refused")));
}
