// One sighting's answer: who, why, the two pictures, and what to do about it.

import { Enrolment, forecast, longVideoNote } from "../files/enrolment.js";
import { isUsable } from "../files/inquiry.js";
import { badge, label, span } from "../files/sightings.js";
import { Failure, call, findPerson } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { NameField } from "../lib/name-field.js";
import { samplePicture } from "../lib/pictures.js";
import { Action, Remote } from "../lib/remote.js";
import { may, session } from "../lib/session.js";
import { button, failure, loaded, meter, personLink, pill, submit } from "../lib/widgets.js";
import { CUES, capital, cuesText, score } from "../lib/words.js";

const OTHER_PICTURES = 4;
const CLOSE = 0.05; // of a score
const SEEN = {
  crop: "Cut out",
  mask: "Kept",
  fused: "Model's input",
  heat: "Looked at",
  silhouettes: "Silhouettes",
};

function why({ reason, cues, matches, threshold }) {
  const byClothes = cues.join() === "clothes" ? " Anyone dressed alike could match." : "";
  const [first, second] = matches;
  return {
    null: `Recognised by their ${cuesText(cues)}.${byClothes}`,
    below_threshold: "Nobody who is enrolled is alike enough. The nearest is shown.",
    nothing_to_compare:
      "Nobody is enrolled with this kind of sample, so there is nothing to compare.",
    poor_input:
      "Too little of this person can be seen to tell. Mien needs a clear view from head to foot.",
    ambiguous:
      second?.score >= threshold - CLOSE
        ? `They look like both ${first.person_id} and ${second.person_id}.`
        : `They look like ${first?.person_id}, but someone else in view at the same time fits better.`,
  }[reason];
}

class Panel {
  adding = null;
  review = new Action();
  #people = new Map();

  constructor(search, sighting) {
    Object.assign(this, { search, sighting, inquiry: search.inquiry, match: sighting.matches[0] });
    this.nameField = new NameField();
    this.seen = new Remote((signal) => {
      const form = { file: this.inquiry.file, ...search.place(sighting) };
      if (search.clothes === "same" || sighting.cues[0] === "clothes") form.clothes = "same";
      return call("POST", "explain", { form, signal });
    });
  }

  // A match may rest on a walk, and it takes a picture to judge it by eye.
  #otherPictures({ person_id: name, sample_id: matched }) {
    if (!this.#people.has(name)) {
      this.#people.set(name, new Remote((signal) => findPerson(name, signal)));
      this.#people.get(name).load();
    }
    const samples = this.#people.get(name).data?.samples ?? [];
    return samples
      .filter((sample) => sample.modality === "image" && sample.sample_id !== matched)
      .slice(-OTHER_PICTURES);
  }

  #pictures() {
    const { match, sighting, inquiry } = this;
    const others = match && may("enrol") ? this.#otherPictures(match) : [];
    const name =
      match &&
      (may("enrol")
        ? h("a", { href: personLink(match.person_id) }, match.person_id)
        : match.person_id);
    return h(
      "div.compare",
      h(
        "figure",
        inquiry.media.cropView(sighting, "The person in this file", ".large"),
        h("figcaption", `In this ${inquiry.kind}`),
      ),
      match &&
        h(
          "figure",
          samplePicture(match.sample_id, `Enrolled sample of ${match.person_id}`, "large"),
          h("figcaption", "Enrolled: ", name),
        ),
      others.length > 0 &&
        h(
          "div.others",
          others.map((sample) =>
            samplePicture(sample.sample_id, `Another picture of ${match.person_id}`),
          ),
        ),
    );
  }

  async #give(match, confirmed) {
    const { query_id } = this.sighting;
    const json = { person_id: match.person_id, confirmed };
    await call("POST", `query/${query_id}/review`, { json }).catch((error) => {
      if (error.status !== 422) throw error;
      session.namesRevision++; // someone else has erased them
      throw new Failure(`${match.person_id} is no longer enrolled.`);
    });
    this.inquiry.verdicts.set(`${query_id} ${match.sample_id}`, confirmed);
  }

  #verdict() {
    const { match, review, sighting } = this;
    const given = this.inquiry.verdicts.get(`${sighting.query_id} ${match.sample_id}`);
    const choice = (confirmed, verb, done) =>
      button(given === confirmed ? done : verb, {
        icon: confirmed ? "check" : "cross",
        class: confirmed ? "yes" : "no",
        off: review.busy,
        "aria-pressed": given === confirmed,
        onclick: () => review.run(() => this.#give(match, confirmed)),
      });
    return [
      h("div.row.even", choice(true, "Confirm", "Confirmed"), choice(false, "Reject", "Rejected")),
      failure(review.error),
    ];
  }

  #add(name, known) {
    const { inquiry, search, sighting } = this;
    this.adding = new Enrolment({ name, known, parts: [{ inquiry, search, sighting }] });
  }

  #addition() {
    const { adding, match, nameField } = this;
    if (adding) return adding.view(button("Back", { onclick: () => (this.adding = null) }));
    const offered = match && (this.sighting.decision === "match" || this.chosen);
    return h(
      "form.stack.tight",
      { onsubmit: () => this.#add(nameField.name, Boolean(nameField.person)) },
      longVideoNote(this.inquiry),
      offered &&
        button(`Add this sighting to ${match.person_id}`, {
          icon: "plus",
          onclick: () => this.#add(match.person_id, true),
        }),
      h(
        "div.row.bottom",
        nameField.view(offered ? "Or under another name" : "Enrol under a name"),
        submit(nameField.person ? "Add" : "Enrol", { class: "" }),
      ),
      forecast(nameField),
    );
  }

  #candidates() {
    const candidate = (match) =>
      h(
        "li",
        { key: match.sample_id },
        h(
          "button.candidate",
          {
            type: "button",
            "aria-pressed": match === this.match,
            title: match.person_id,
            onclick: () => (this.match = this.chosen = match),
          },
          samplePicture(match.sample_id),
          h("span.name", match.person_id),
          h("span.faint", score(match.score)),
        ),
      );
    return h(
      "div.stack.tight",
      h("h3", "Nearest people"),
      h("ol.candidates", this.sighting.matches.map(candidate)),
    );
  }

  #explanation() {
    const figure = ([name, png]) =>
      h(
        "figure",
        { class: name },
        h("img", { src: `data:image/png;base64,${png}`, alt: SEEN[name] ?? name }),
        h("figcaption", SEEN[name] ?? capital(name)),
      );
    const ontoggle = ({ target }) => target.open && !this.seen.data && this.seen.load();
    return h(
      "details",
      { ontoggle },
      h("summary", "What the model saw"),
      loaded(this.seen, ({ pictures }) => h("div.seen", Object.entries(pictures).map(figure))),
    );
  }

  view() {
    const { sighting, match } = this;
    const usable = isUsable(sighting);
    return [
      h(
        "header.stack.tight",
        h(
          "div.row.title",
          badge(sighting),
          h("h2", { "aria-live": "polite" }, label(sighting)),
          sighting.decision === "match" && pill("Match", "good"),
          sighting.path && h("span.faint.small", span(sighting)),
        ),
        h("p", why(sighting)),
        sighting.cues.length > 0 &&
          h(
            "div.row.tight",
            sighting.cues.map((cue) => pill([icon(cue), CUES[cue]])),
          ),
      ),
      this.#pictures(),
      match && [meter(match.score, sighting.threshold, usable), this.#verdict()],
      may("enrol") && usable && this.#addition(),
      sighting.matches.length > 1 && this.#candidates(),
      this.inquiry.kind !== "video" && this.#explanation(),
      h("p.faint.small", "An answer is a lead for a person to check."),
    ];
  }
}

const panels = new WeakMap(); // by sighting, and gone with it

export function answerPanel(search, sighting) {
  if (!panels.has(sighting)) panels.set(sighting, new Panel(search, sighting));
  return panels.get(sighting).view();
}
