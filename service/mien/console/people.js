// The people page.

import { call, personPath } from "./api.js";
import { $, action, button, element, notify, report, thumbnail } from "./page.js";

let shown = null; // the person in the right-hand card
let next = null;
let latestListing = 0;

export async function listPeople(after = "") {
  const listing = ++latestListing;
  const page = await call("GET", `gallery?${new URLSearchParams({ limit: 30, after, containing: $("#find").value })}`);
  if (listing !== latestListing) return;
  const rows = page.people.map((person) =>
    element(
      "li",
      {},
      thumbnail(person.first_sample_id, ""),
      element("strong", { className: "grow" }, person.person_id),
      button(`${person.sample_count} sample${person.sample_count === 1 ? "" : "s"}`, `Open ${person.person_id}`, async () =>
        showPerson(await call("GET", personPath(person.person_id))),
      ),
    ),
  );
  $("#everyone")[after ? "append" : "replaceChildren"](...rows);
  next = page.next;
  $("#more").hidden = !next;
}

function sampleFigure(person, sample) {
  const erase = button("Delete", `Delete sample ${sample.sample_id}`, async () => {
    if (!confirm("Delete this sample for good?")) return;
    await call("DELETE", `samples/${sample.sample_id}`);
    const samples = person.samples.filter((other) => other !== sample);
    await changed(samples.length ? { ...person, samples } : null, "Deleted the sample.");
  });
  const facts = [sample.modality, sample.covariate, sample.camera].filter(Boolean).join(", ");
  return element("figure", {}, thumbnail(sample.sample_id, `Sample ${sample.sample_id}`), element("figcaption", {}, facts), erase);
}

function showPerson(person) {
  shown = person?.person_id;
  $("#person").hidden = !person;
  $("#person h2").textContent = shown ?? "";
  $("#samples").replaceChildren(...(person?.samples ?? []).map((sample) => sampleFigure(person, sample)));
  $(person ? "#person h2" : "#find").focus();
}

async function changed(person, message) {
  for (const form of $("#people").querySelectorAll("form")) form.reset();
  showPerson(person);
  await listPeople();
  notify(message);
}

$("#enrol").onsubmit = action(async (form) => {
  const { person_id } = await call("POST", "gallery", new FormData(form));
  await changed(await call("GET", personPath(person_id)), `Enrolled ${person_id}.`);
});
$("#rename").onsubmit = action(async (form) => {
  await changed(await call("PATCH", personPath(shown), { person_id: form.elements.id.value }), "Renamed.");
});
$("#merge").onsubmit = action(async (form) => {
  const into = form.elements.id.value;
  if (!confirm(`Move every sample of ${shown} to ${into}? This cannot be undone.`)) return;
  await changed(await call("POST", "merge", { person_id: shown, into }), "Merged.");
});
$("#erase").onclick = action(async () => {
  if (!confirm(`Delete ${shown} and all of their samples for good?`)) return;
  await call("DELETE", personPath(shown));
  await changed(null, "Deleted.");
});
$("#more").onclick = action(() => listPeople(next));
$("#find").oninput = () => listPeople().catch(report);
