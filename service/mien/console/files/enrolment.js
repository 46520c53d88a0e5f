// One press of Enrol or Add. It goes on by itself, so that the operator can too.

import { Failure, call, findPerson } from "../lib/api.js";
import { h, newId } from "../lib/dom.js";
import { Action } from "../lib/remote.js";
import { session } from "../lib/session.js";
import { button, failure, note, personLink, progress, uploading } from "../lib/widgets.js";
import { advice, count, listed, samplesText } from "../lib/words.js";

const running = new Set();
addEventListener("beforeunload", (event) => running.size && session.me && event.preventDefault());

// Enrolment reads a whole video again, within tighter limits than a search.
function onlyAsPicture({ kind, file, media }) {
  const { max_video_seconds, max_request_bytes } = session.me.limits;
  return kind === "video" && (media.seconds > max_video_seconds || file.size > max_request_bytes);
}

export const longVideoNote = (inquiry) =>
  onlyAsPicture(inquiry) &&
  note(
    "warn",
    "This video is too long to enrol from. Only the picture shown will be added; a short clip would add their walk too.",
  );

// What a name field's text will do.
export function forecast({ name, person }) {
  const samples = person && samplesText(person.samples.map((sample) => sample.modality));
  const text = person
    ? `${name} is already enrolled, with ${samples}. This adds to them.`
    : `${name} will be a new person.`;
  return h(
    "p.forecast.small",
    { role: "status", class: person ? "taken" : "faint" },
    person !== undefined && text,
  );
}

export class Enrolment {
  id = newId();
  action = new Action();
  taken = null; // the person, if the operator has yet to learn that the name is theirs
  samples = [];
  answer = null;

  // Each of `parts` is an inquiry, with its sighting if that is known yet.
  constructor({ name, known, parts, tags = {}, onStored = () => {} }) {
    Object.assign(this, { name, known, parts, tags, onStored });
    this.start();
  }

  get done() {
    return !this.parts.length;
  }

  async start() {
    running.add(this);
    await this.action.run(async (onUpload) => {
      if (!this.answer) this.existed = await findPerson(this.name);
      this.taken = !this.known && this.existed;
      if (this.taken) return;
      if (this.known && !this.existed && !this.answer) {
        this.known = false;
        throw new Failure("They are no longer enrolled. Trying again enrols them as a new person.");
      }
      while (this.parts.length) {
        this.action.progress = 1;
        const form = { person_id: this.name, ...this.tags, ...(await this.#fields(this.parts[0])) };
        this.answer = await call("POST", "gallery", { form, onUpload });
        this.samples.push(...this.answer.samples);
        this.onStored(this.parts.shift().inquiry);
      }
    });
    running.delete(this);
  }

  async #fields(part) {
    const { inquiry } = part;
    if (!part.sighting) {
      await inquiry.ask();
      const { error, picked, sightings } = inquiry.search;
      if (error) throw error;
      const cause =
        sightings.length > 1 ? "may show several people. Pick one" : "shows nobody clearly";
      if (!picked) throw new Failure(`${inquiry.file.name} ${cause}.`);
      Object.assign(part, { sighting: picked, search: inquiry.search });
    }
    if (!onlyAsPicture(inquiry)) return { file: inquiry.file, ...part.search.place(part.sighting) };
    return { file: new File([await inquiry.media.crop(part.sighting)], inquiry.file.name) };
  }

  #outcome() {
    const { name, samples, answer } = this;
    const fresh = samples.filter((sample) => sample.new);
    const added = samplesText(
      fresh.flatMap((sample) => [sample.modality, ...sample.further_sample_ids]),
    );
    const copies = samples.length - fresh.length;
    const others = [...new Set(samples.flatMap((sample) => sample.also_enrolled_as))];
    const link = h("a", { href: personLink(name) }, name);
    let headline = [
      link,
      ` already had ${copies === 1 ? "this file" : "these files"}. Nothing was added.`,
    ];
    if (fresh.length)
      headline = this.existed
        ? [`Added ${added} to `, link, "."]
        : ["Enrolled ", link, `, with ${added}.`];
    return note(
      fresh.length && !others.length ? "good" : "warn",
      h("p", { role: "status" }, headline),
      fresh.length > 0 &&
        copies > 0 &&
        h("p.small", `They already had ${count(copies, "of the files", "of the files")}.`),
      others.length > 0 && h("p.small", `The same file is also enrolled as ${listed(others)}.`),
      samples.some((sample) => sample.damaged) &&
        h("p.small", "The video is damaged, and only what plays was used."),
      answer.gaps.map((gap) => h("p.small.faint", advice(gap, answer))),
    );
  }

  // `otherwise` is the button for not going on as it stands.
  view(otherwise) {
    const { action, name, taken } = this;
    const goOn = () => {
      this.known ||= Boolean(taken);
      this.start();
    };
    if (action.busy)
      return h("div.stack.tight", h("strong", name), uploading(action, "Enrolling…"));
    if (taken)
      return note(
        "warn",
        `${name} is already enrolled. Is this the same person?`,
        h("div.row", button("Yes, add to them", { onclick: goOn }), otherwise),
      );
    const error = action.error && {
      message: `${this.answer ? "Not all was added to" : "Could not enrol"} ${name}. ${action.error.message}`,
    };
    return [
      this.answer && this.#outcome(),
      failure(error, h("div.row", button("Try again", { onclick: goOn }), otherwise)),
    ];
  }
}
