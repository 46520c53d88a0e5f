// One person: what they can be found by, their samples, and their history.

import { call, findPerson } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { coverOf, samplePicture } from "../lib/pictures.js";
import { Remote } from "../lib/remote.js";
import { may } from "../lib/session.js";
import { button, empty, iconButton, loaded, personLink, pill } from "../lib/widgets.js";
import { CUES, advice, day, number, samplesText } from "../lib/words.js";
import { askToErase, askToEraseSample, askToMerge, askToRename } from "./changes.js";
import { entryTable } from "./entries.js";

const HISTORY = 10;
const SAMPLES = 48;
const CUE_FACTS = {
  clothes: ["no_picture", "Finds them until they change clothes."],
  body: ["no_picture", "Lasts across outfits, and is the weakest cue."],
  gait: ["no_walk", "Lasts across outfits. Seen from the side, and from the front or back."],
};

function cueCard(person, cue) {
  const [lack, fact] = CUE_FACTS[cue];
  const gap = [lack, cue === "gait" && "one_view"].find((name) => person.gaps.includes(name));
  const state =
    gap === "one_view"
      ? pill("One side only", "warn")
      : gap
        ? pill("Missing", "warn")
        : pill("Ready", "good");
  return h(
    "li.card.stack.tight",
    h("div.row", icon(cue), h("strong.grow", CUES[cue]), state),
    h("p.small", { class: !gap && "faint" }, gap ? advice(gap, person) : fact),
  );
}

export class PersonScreen {
  shownSamples = SAMPLES;
  person = new Remote((signal) => findPerson(this.name, signal));
  history = new Remote((signal) =>
    call("GET", "audit", { query: { person_id: this.name, limit: HISTORY }, signal }),
  );

  enter(name) {
    this.name = name;
    this.#load();
  }

  #load() {
    if (!this.name) return location.replace("#people");
    this.person.load();
    if (may("admin")) this.history.load();
  }

  leave() {
    this.left = true;
    this.person.stop();
    this.history.stop();
  }

  // A slow change must not pull the operator back from wherever they have gone since.
  #goTo(address) {
    if (!this.left) location.replace(address);
  }

  #sample(person, sample) {
    const erased = (left) => {
      if (!left.length) return this.#goTo("#people");
      this.person.data = { ...person, samples: left };
      this.#load();
    };
    const kind = sample.modality === "gait" ? "Walk" : "Picture";
    return h(
      "li.sample",
      { key: sample.sample_id },
      samplePicture(sample.sample_id, `${kind} of ${person.person_id}`, "large"),
      h("strong.name", [kind, sample.covariate, sample.camera].filter(Boolean).join(" · ")),
      h("span.faint.small", day(sample.created_at)),
      may("admin") &&
        iconButton("bin", `Delete sample ${sample.sample_id}`, {
          class: "over",
          onclick: () => askToEraseSample(person, sample, erased),
        }),
    );
  }

  #tools(person) {
    const open = (name) => this.#goTo(personLink(name));
    return h(
      "div.row",
      h(
        "a.button.primary",
        { href: `#enrol/${encodeURIComponent(person.person_id)}` },
        icon("plus"),
        "Add samples",
      ),
      may("admin") && [
        button("Rename", { icon: "pen", onclick: () => askToRename(person, open) }),
        button("Merge", {
          icon: "merge",
          onclick: () => askToMerge(person.person_id, coverOf(person), "", open),
        }),
        button("Delete", {
          icon: "bin",
          class: "danger",
          onclick: () => askToErase(person, () => this.#goTo("#people")),
        }),
      ],
    );
  }

  #details(person) {
    const { samples } = person;
    const hidden = samples.length - this.shownSamples;
    const everything = h(
      "a",
      { href: `#audit/${encodeURIComponent(person.person_id)}` },
      "All in the audit log",
    );
    return h(
      "div.stack.loose",
      h(
        "section.stack",
        h("h2", "Can be found by"),
        h(
          "ul.cues",
          Object.keys(CUES).map((cue) => cueCard(person, cue)),
        ),
      ),
      h(
        "section.stack",
        h("h2", "Samples"),
        h(
          "ul.people",
          { "aria-label": "Samples" },
          samples.slice(0, this.shownSamples).map((sample) => this.#sample(person, sample)),
        ),
        hidden > 0 &&
          button(`Show more (${number(hidden)} left)`, {
            onclick: () => (this.shownSamples += SAMPLES),
          }),
      ),
      may("admin") &&
        h(
          "section.stack",
          h("div.row.spread", h("h2", "History"), everything),
          loaded(this.history, ({ entries }) => entryTable(entries)),
        ),
    );
  }

  view() {
    const person = this.person.data;
    const since =
      person &&
      `${samplesText(person.samples.map((sample) => sample.modality))}, since ${day(person.samples[0].created_at)}`;
    return [
      h("a.back", { href: "#people" }, icon("back"), "People"),
      h(
        "header.heading.profile",
        person && samplePicture(coverOf(person), "", "medium"),
        h("div.grow", h("h1", { tabindex: -1 }, this.name), h("p.faint", since)),
        person && this.#tools(person),
      ),
      loaded(this.person, () =>
        person
          ? this.#details(person)
          : empty(
              "people",
              "Nobody is enrolled under this name",
              h("p.faint", "They may have been renamed, merged or deleted."),
            ),
      ),
    ];
  }
}
