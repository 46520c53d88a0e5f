// A chosen file and who is in it. A file owns its search, and a search owns its sightings, so no
// answer can be drawn beside another file, or under other settings, than those that made it.

import { call, checkSize, Failure } from "../lib/api.js";
import { newId, redraw } from "../lib/dom.js";
import { Action, asFailure, persist, sleep } from "../lib/remote.js";
import { session } from "../lib/session.js";
import { plain } from "../lib/words.js";
import { Film, Still, withMargin } from "./media.js";

const CANDIDATES = 5;
const POLL_MILLISECONDS = 400;

// A video's result stays on the server only while this page shows it.
const heldJobs = new Set();

function release(jobId) {
  if (!heldJobs.delete(jobId)) return;
  const headers = { Authorization: `Bearer ${session.key}` };
  fetch(`identify/${jobId}`, { method: "DELETE", headers, keepalive: true }).catch(() => {});
}

addEventListener("pagehide", () => heldJobs.forEach(release));

export const isUsable = (sighting) => sighting.reason !== "poor_input";

class Search {
  sightings = null;
  selected = null; // by the operator
  all = false; // whether they took every appearance as that one person
  step = ["Reading the file…"]; // a label, and how far it is
  trouble = null;
  error = null;
  marking = new Action();
  #revision = session.namesRevision;
  #controller = new AbortController();

  constructor(inquiry, clothes, jobId) {
    Object.assign(this, { inquiry, clothes, jobId });
    this.ended = this.#run()
      .catch((error) => (this.error = asFailure(error)))
      .finally(redraw);
  }

  get outdated() {
    return Boolean(this.sightings) && this.#revision !== session.namesRevision;
  }

  #post(path, fields, signal) {
    const form = { file: this.inquiry.file, clothes: this.clothes, top_k: CANDIDATES, ...fields };
    const onUpload = (share) => (this.step = share < 1 ? ["Uploading…", share] : ["Searching…"]);
    return call("POST", path, { form, signal, onUpload });
  }

  async #run() {
    const { inquiry } = this;
    const { signal } = this.#controller;
    await inquiry.open(
      (share) => (this.step = share < 1 ? ["Uploading…", share] : ["Reading the file…"]),
    );
    signal.throwIfAborted();
    this.step = ["Searching…"];
    redraw();
    let answer;
    if (inquiry.kind === "walk") answer = { people: [await this.#post("query", {}, signal)] };
    else answer = this.jobId ? {} : await this.#post("identify", {}, signal);
    this.jobId ??= answer.job_id;
    if (this.jobId) {
      answer = await this.#watch(signal);
      inquiry.media.expect(answer);
    } else if (inquiry.kind === "video") await inquiry.preview(); // a photo with a video's name
    signal.throwIfAborted();
    this.damaged = answer.damaged;
    this.sightings = answer.people.map((person, place) => ({ ...person, number: place + 1 }));
    inquiry.media.seek?.(this.shown?.time ?? 0);
  }

  async #watch(signal) {
    heldJobs.add(this.jobId);
    for (;;) {
      const read = () => call("GET", `identify/${this.jobId}`, { signal, patient: true });
      const job = await persist(read, signal, (error) => (this.trouble = error));
      this.trouble = null;
      if (job.status === "succeeded") return job;
      if (job.status === "queued") this.step = ["Waiting for its turn…"];
      else if (job.status === "running") this.step = ["Searching…", job.progress];
      else throw new Failure(plain(job.reason));
      redraw();
      await sleep(POLL_MILLISECONDS);
    }
  }

  // Whose answer is open.
  get shown() {
    const matched = this.sightings?.find((sighting) => sighting.decision === "match");
    return this.selected ?? matched ?? this.sightings?.[0];
  }

  // Whom to enrol: never a guess among several.
  get picked() {
    if (this.marking.busy || this.marking.error) return null;
    const usable = this.sightings?.filter(isUsable);
    return this.selected ?? (usable?.length === 1 ? usable[0] : null);
  }

  select(sighting, time = sighting.time) {
    Object.assign(this, { selected: sighting, all: false });
    this.marking.error = null;
    this.inquiry.media.seek?.(time);
  }

  // Someone whom the detector missed. Until their answer comes, no other stands in for it.
  mark(box) {
    this.marker?.abort();
    this.marker = new AbortController();
    const signal = AbortSignal.any([this.marker.signal, this.#controller.signal]);
    this.marked = box;
    (this.marking = new Action()).run(async () => {
      const answer = await this.#post("query", { box }, signal);
      this.sightings.push({ ...answer, box, byHand: true, number: this.sightings.length + 1 });
      this.selected = this.sightings.at(-1);
    });
  }

  // A video in which nobody is seen beside anyone else may show one person, coming and going.
  get mayBeOnePerson() {
    const { sightings } = this;
    const inTurn = ({ start }, place) => !place || start >= sightings[place - 1].end;
    return this.inquiry.kind === "video" && sightings.length > 1 && sightings.every(inTurn);
  }

  selectAll() {
    this.select(this.sightings.find(isUsable) ?? this.sightings[0]);
    this.all = true;
  }

  // The fields that single a sighting out of its file. A given box is cut as it is.
  place({ box, time, byHand }) {
    if (byHand) return { box };
    if (this.all || this.sightings.length === 1) return {};
    return time == null ? { box: withMargin(box, this.inquiry.media) } : { box, time };
  }

  stop() {
    this.#controller.abort();
    release(this.jobId);
  }
}

export class Inquiry {
  id = newId();
  kind = null;
  media = null;
  search = null;
  verdicts = new Map(); // by query and sample, so that they outlive a rename
  #opening = null;
  #controller = new AbortController();

  constructor(file) {
    this.file = file;
  }

  // Does nothing if the search that it has is still the right one.
  ask(clothes = "auto") {
    const { search } = this;
    const same = search?.clothes === clothes && !search.error;
    if (same && !search.outdated) return search.ended;
    // A video's stored result follows renames and erasures.
    const jobId = same ? search.jobId : undefined;
    if (!jobId) search?.stop();
    this.search = new Search(this, clothes, jobId);
    redraw();
    return this.search.ended;
  }

  open(onUpload) {
    this.#opening ??= this.#open(onUpload).catch((error) => {
      this.#opening = null;
      throw error;
    });
    return this.#opening;
  }

  async #open(onUpload) {
    const { file } = this;
    const large = file.size > session.me.limits.max_request_bytes;
    checkSize(file, file.type.startsWith("image/") ? "max_request_bytes" : "max_identify_bytes");
    if (large || file.type.startsWith("video/"))
      this.kind = "video"; // spares an upload
    else await this.preview(onUpload);
    if (this.kind === "video") this.media = new Film(file, this.#controller.signal);
  }

  async preview(onUpload) {
    const options = { form: { file: this.file }, signal: this.#controller.signal, onUpload };
    const preview = await call("POST", "preview", options);
    this.media?.close();
    Object.assign(this, { kind: preview.kind, media: new Still(preview) });
  }

  close() {
    this.#controller.abort();
    this.search?.stop();
    this.media?.close();
  }
}
