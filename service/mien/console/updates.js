// The updates page: jobs, their reports, and model versions.

import { call } from "./api.js";
import { $, action, bar, button, element, notify, report } from "./page.js";

const drawn = new Map();
let timer;

// Rows that have not changed keep their nodes, and so the keyboard's focus.
function redraw(selector, items, row, shape = (item) => item) {
  const before = drawn.get(selector) ?? new Map();
  const now = new Map(items.map((item) => JSON.stringify(shape(item))).map((id, n) => [id, before.get(id) ?? row(items[n])]));
  drawn.set(selector, now);
  if (String([...now.keys()]) !== String([...before.keys()])) $(selector).replaceChildren(...now.values());
}

function chart(result) {
  const title = `${result.covariate ?? "no covariate"}: rank-1 ${result.before} before, ${result.after} after`;
  return element(
    "figure",
    { className: "chart" },
    element("figcaption", {}, `${title} (model ${result.model}, ${result.probes} held-back samples)`),
    bar(result.before / 100, false),
    bar(result.after / 100, result.after >= result.before),
  );
}

const isLive = (job) => ["queued", "running"].includes(job.status);

function jobRow(job) {
  const cancel = () => call("DELETE", `incremental-update/${job.job_id}`).then(listUpdates);
  const outcome = isLive(job) ? job.status : `${job.status}, ${job.promoted ? "promoted" : "not promoted"}`;
  return element(
    "li",
    {},
    element(
      "div",
      { className: "grow" },
      element("strong", {}, `${job.covariate}: ${outcome}`),
      element("div", { className: "hint" }, `${job.method}, ${job.samples} samples, ${new Date(job.created_at).toLocaleString()}`),
      isLive(job) ? element("progress", { id: `job-${job.job_id}`, ariaLabel: "Progress" }) : element("p", {}, job.reason),
      ...(job.report?.covariates ?? []).map(chart),
    ),
    isLive(job) && button("Cancel", `Cancel ${job.covariate}`, cancel),
  );
}

function versionRow(version) {
  const activate = async () => {
    await call("POST", `models/${version.version}/activate`);
    await listUpdates();
    notify(`${version.version} is active.`);
  };
  return element(
    "li",
    {},
    element("span", { className: "grow" }, element("strong", {}, version.version), ` ${version.origin}`),
    version.active ? "active" : button("Switch to this", `Switch to ${version.version}`, activate),
  );
}

export async function listUpdates() {
  const jobs = await call("GET", "incremental-update?limit=20");
  redraw("#jobs", jobs, jobRow, (job) => [job.job_id, job.status]);
  redraw("#versions", await call("GET", "models"), versionRow);
  for (const job of jobs.filter(isLive)) $(`#job-${job.job_id}`)?.setAttribute("value", job.progress);
  clearTimeout(timer);
  if (jobs.some(isLive) && !$("#updates").hidden) timer = setTimeout(() => listUpdates().catch(report), 700);
}

$("#update").onsubmit = action(async (form) => {
  await call("POST", "incremental-update", new FormData(form));
  form.reset();
  await listUpdates();
});
