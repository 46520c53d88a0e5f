// One update or switch of models: how it went, what it measured, and who received what.

import { h } from "../lib/dom.js";
import { samplePicture } from "../lib/pictures.js";
import { button, percent, personLink, pill, progress } from "../lib/widgets.js";
import { MODELS, count, listed, moment, number, plain } from "../lib/words.js";

const PICTURES = 6; // of each recipient
const RECIPIENTS = 100;
const TITLES = {
  install: "Install a model",
  activate: "Switch versions",
  upgrade: "New shipped model",
};

export const isLive = (job) => ["queued", "running"].includes(job.status);

function chart(model, results) {
  const bar = (when, value, tone) =>
    h(
      "div.measure",
      h("span.faint", when),
      h("span.track", h("i", { class: tone, style: { width: percent(value / 100) } })),
      h("span", `${value.toFixed(1)}%`),
    );
  const group = ({ covariate, probes, before, after }) => {
    const change = after - before;
    const tone = Math.abs(change) < 0.05 ? "" : change > 0 ? "good" : "bad";
    return h(
      "div.group",
      h(
        "div.row.tight",
        h("strong", covariate ?? "No condition"),
        h("span.faint.grow", count(probes, "test sample")),
        pill(
          tone ? `${change > 0 ? "+" : "−"}${Math.abs(change).toFixed(1)} points` : "No change",
          tone,
        ),
      ),
      bar("Before", before),
      bar("After", after, tone || "accent"),
    );
  };
  const ticks = [0, 25, 50, 75, 100].map((tick) =>
    h("span", { style: { left: `${tick}%` } }, `${tick}%`),
  );
  return h(
    "figure.chart",
    h(
      "figcaption",
      `${MODELS[model]} model: how often the right person comes first, on samples held back from learning`,
    ),
    results.map(group),
    h("div.measure", { "aria-hidden": true }, h("span"), h("span.ticks", ticks)),
  );
}

function recipients({ people }, state) {
  const shown = state.recipients ?? 0;
  const row = ({ person_id: name, sample_ids: samples, also_enrolled_as: others }) =>
    h(
      "li.row",
      { key: name },
      h(
        "div.grow",
        h("a", { href: personLink(name) }, name),
        h("p.faint.small", count(samples.length, "sample")),
        others.length > 0 &&
          h("p.small.warn", `The same file is also enrolled as ${listed(others)}.`),
      ),
      h(
        "div.row.tight",
        samples.slice(0, PICTURES).map((sample) => samplePicture(sample, "", "small")),
      ),
    );
  const more = () => (state.recipients = shown + RECIPIENTS);
  return h(
    "details",
    { ontoggle: () => shown || more() },
    h("summary", `Who received what (${count(people.length, "person", "people")})`),
    h("ul.rows.recipients", people.slice(0, shown).map(row)),
    people.length > shown &&
      button(`Show more (${number(people.length - shown)} left)`, { onclick: more }),
  );
}

// A promoted job reads as what has become of its versions since.
function standing(job, made, versions) {
  if (isLive(job)) return pill(job.status === "queued" ? "Waiting" : "Running", "accent");
  if (job.status !== "succeeded")
    return job.status === "failed" ? pill("Failed", "bad") : pill("Cancelled");
  if (!made.length) return pill("Not adopted", "warn");
  if (job.kind === "activate") return pill("Done");
  if (made.some((version) => version.active)) return pill("In use", "good");
  const named = (name) => versions.find(({ version }) => version === name);
  const builtOn = (version) =>
    Boolean(version) && (made.includes(version) || builtOn(named(version.replaced)));
  return pill(
    versions.some((version) => version.active && builtOn(version))
      ? "Replaced by a later version"
      : "Rolled back",
  );
}

// `state` is this job's own on the screen.
export function jobCard(job, versions, state, { onCancel, onRollBack }) {
  const { kind, covariate, report, people } = job;
  const made = versions.filter(({ version }) => report?.versions.includes(version));
  const undoable =
    kind === "activate" ? [] : made.filter((version) => version.active && version.replaced);
  const facts = [
    moment(job.created_at),
    job.method && `method ${job.method}`,
    count(job.samples, "sample"),
    kind !== "activate" && made.length && `made ${listed(made.map(({ version }) => version))}`,
  ];
  const title = kind === "update" ? `Teach “${covariate}”` : TITLES[kind];
  return h(
    "li.card.stack.job",
    { key: job.job_id, "aria-label": title },
    h(
      "div.row.top",
      h(
        "div.grow",
        h("div.row.tight", h("h3", title), standing(job, made, versions)),
        h("p.faint.small", facts.filter(Boolean).join(" · ")),
      ),
      isLive(job) && button("Cancel", { onclick: onCancel }),
      undoable.length > 0 &&
        button("Roll back", { icon: "undo", onclick: () => onRollBack(undoable) }),
    ),
    isLive(job) &&
      (job.status === "queued"
        ? progress("Waiting for its turn…")
        : progress("Working…", job.progress)),
    kind !== "activate" || !made.length
      ? job.reason && h("p", plain(job.reason))
      : h("p", `Switched to ${made[0].version}.`),
    [...Map.groupBy(report?.covariates ?? [], (result) => result.model)].map((group) =>
      chart(...group),
    ),
    people.length > 0 && recipients(job, state),
  );
}
