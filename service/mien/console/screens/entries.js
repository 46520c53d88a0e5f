// The audit log's entries, in words.

import { h } from "../lib/dom.js";
import { personLink, pill } from "../lib/widgets.js";
import { clock, count, cuesText, listed, moment, score } from "../lib/words.js";

export const ACTIONS = {
  query: "Searched",
  verify: "Compared two files",
  embed: "Took vectors",
  confirm: "Confirmed",
  reject: "Rejected",
  enrol: "Enrolled",
  rename: "Renamed",
  merge: "Merged",
  "delete sample": "Deleted a sample",
  "delete person": "Deleted a person",
  expire: "Samples expired",
  "start identify": "Sent a video",
  "cancel identify": "Cancelled a video",
  "delete identify": "Erased a video's result",
  "start update": "Started an update",
  "cancel update": "Cancelled an update",
  "start install": "Started an install",
  "cancel install": "Cancelled an install",
  "start activate": "Started a switch",
  "cancel activate": "Cancelled a switch",
  "start upgrade": "Started an upgrade",
  "cancel upgrade": "Cancelled an upgrade",
  "switch model": "Switched model",
  "create key": "Made a key",
  "revoke key": "Revoked a key",
};
const REASONS = {
  below_threshold: "nobody alike enough",
  nothing_to_compare: "nothing to compare",
  poor_input: "unclear view",
  ambiguous: "unsure between people",
};
const NAMES_SOMEONE = /^(confirm|reject|enrol|rename|merge|expire|delete (sample|person))$/;

function facts({ action, details }) {
  const { decision, cues, matches, sample_ids: samples } = details;
  const best = details.score ?? details.scores?.[0];
  const others = matches?.slice(1).map((name) => name ?? "an erased person");
  return [
    decision === "match" && best != null && `score ${score(best)}`,
    decision === "match" && cues?.length && `by ${cuesText(cues)}`,
    REASONS[details.reason],
    others?.length && `also like ${listed(others)}`,
    details.start != null && `at ${clock(details.start)} in a video`,
    details.from && `${details.from} → ${details.to}`,
    !decision && samples && action !== "query" && count(samples.length, "sample"),
    details.superseded && "changed later",
    details.merged_into && `since merged into ${details.merged_into}`,
    [details.name, details.role, details.covariate, details.method, details.version]
      .filter(Boolean)
      .join(", "),
    action === "switch model" && details.model_versions?.join(", "),
  ].filter(Boolean);
}

function row(entry) {
  const { action, details, person_id: name } = entry;
  const erased = NAMES_SOMEONE.test(action) || (action === "query" && details.decision === "match");
  const decision =
    details.decision &&
    (details.decision === "match" ? pill("Match", "good") : pill("Unknown", "warn"));
  return h(
    "tr",
    { key: entry.id },
    h("td.when", moment(entry.at, "medium")),
    h("td.key", entry.key_name),
    h("td.action", ACTIONS[action] ?? action),
    h(
      "td",
      name
        ? h("a", { href: personLink(details.merged_into ?? name) }, name)
        : erased && h("span.faint", "Erased"),
    ),
    h("td.facts", decision, decision && " ", h("span.faint", facts(entry).join(" · "))),
  );
}

export const entryTable = (entries) =>
  h(
    "table.card.entries",
    h(
      "thead",
      h(
        "tr",
        ["Time", "Key", "Action", "Person", "Details"].map((title) => h("th", title)),
      ),
    ),
    h("tbody", entries.map(row)),
  );
