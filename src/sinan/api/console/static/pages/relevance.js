// Words the server's reasons for a block in the chosen language. An unknown one is left as it is.
import { t } from "../core/i18n.js";

const WORDINGS = [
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
  [/^the route leads to (?:session|peer) (.+)$/, "why.route"],
];

function worded(part) {
  const [pattern, key] = WORDINGS.find(([each]) => each.test(part)) ?? [];
  return key ? t(key, { what: part.match(pattern)[1] }) : part;
}

export const relevance = (reason) => reason.split("; ").map(worded).join(" · ");
