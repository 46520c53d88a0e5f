// The questions before a person is renamed, merged or erased. Each says what will happen, and
// afterwards what did.

import { changeNames, personPath } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { NameField } from "../lib/name-field.js";
import { ask, tell } from "../lib/overlays.js";
import { coverOf, samplePicture } from "../lib/pictures.js";
import { count, samplesText } from "../lib/words.js";

const described = (samples) => samplesText(samples.map((sample) => sample.modality));
const portrait = (sampleId, caption) =>
  h("figure", samplePicture(sampleId, "", "large"), h("figcaption", caption));
const hint = (text) => h("p.forecast.small.taken", { role: "status" }, text);

export function askToRename({ person_id: name }, then) {
  const field = new NameField();
  ask({
    title: `Rename ${name}`,
    verb: "Rename",
    body: () => [
      field.view("New name", { list: null }),
      hint(
        field.person &&
          field.name !== name &&
          `${field.name} is already enrolled. If they are one person, merge them.`,
      ),
    ],
    ready: () => !field.person,
    async work() {
      const renamed = await changeNames("PATCH", personPath(name), {
        json: { person_id: field.name },
      });
      tell(`${name} is now called ${renamed.person_id}.`);
      then(renamed.person_id);
    },
  });
}

// Without `into`, the operator chooses.
export function askToMerge(name, sampleId, into, then) {
  const field = new NameField(into);
  const target = () => field.name !== name && field.person;
  ask({
    title: into ? `Merge ${name} into ${into}?` : `Merge ${name} into another person`,
    verb: "Merge",
    danger: true,
    body: () => [
      !into && field.view("Who stays"),
      hint(field.person === null && `Nobody is enrolled as ${field.name}.`),
      target() && [
        h(
          "div.compare.short",
          portrait(sampleId, `Goes: ${name}`),
          portrait(coverOf(field.person), `Stays: ${field.name}`),
        ),
        h("p", `Every sample of ${name} moves to ${field.name}. This cannot be undone.`),
      ],
    ],
    ready: target,
    async work() {
      const kept = await changeNames("POST", "merge", {
        json: { person_id: name, into: field.name },
      });
      tell(`Merged ${name} into ${kept.person_id}, who now has ${described(kept.samples)}.`);
      then(kept.person_id);
    },
  });
}

export function askToErase({ person_id: name, samples }, then) {
  ask({
    title: `Delete ${name}?`,
    verb: "Delete person",
    danger: true,
    body: () =>
      h(
        "p",
        `Their name and ${described(samples)} are erased for good. The audit log keeps its entries, without the name.`,
      ),
    async work() {
      await changeNames("DELETE", personPath(name));
      tell(`Deleted ${name}.`);
      then();
    },
  });
}

// `then` gets the samples that are left.
export function askToEraseSample({ person_id: name, samples }, { sample_id: id }, then) {
  const going = samples.filter((sample) => [sample.sample_id, sample.part_of].includes(id));
  const left = samples.filter((sample) => !going.includes(sample));
  ask({
    title: left.length ? "Delete this sample?" : `Delete ${name}?`,
    verb: left.length ? "Delete sample" : "Delete person",
    danger: true,
    body: () => [
      h(
        "div.row",
        going.map((sample) => samplePicture(sample.sample_id, "", "medium")),
      ),
      going.length > 1 &&
        h(
          "p",
          `The ${count(going.length - 1, "other picture")} from the same video will go with it.`,
        ),
      h(
        "p",
        left.length
          ? `${name} keeps ${described(left)}.`
          : `Nothing else of ${name} is enrolled, so the person is deleted too.`,
        " This cannot be undone.",
      ),
    ],
    async work() {
      await changeNames("DELETE", `samples/${id}`);
      tell(
        left.length
          ? `Deleted ${described(going)} of ${name}.`
          : `Deleted ${name}, with their last sample.`,
      );
      then(left);
    },
  });
}
