// Names that are likely one person.

import { call } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { samplePicture } from "../lib/pictures.js";
import { Remote } from "../lib/remote.js";
import { may } from "../lib/session.js";
import { button, empty, loaded, personLink } from "../lib/widgets.js";
import { cuesText, score } from "../lib/words.js";
import { askToMerge } from "./changes.js";
import { peopleHeading } from "./people.js";

export class DuplicatesScreen {
  pairs = new Remote((signal) => call("GET", "duplicates", { signal, patient: true }));

  enter() {
    this.pairs.load();
  }

  leave() {
    this.pairs.stop();
  }

  #pair({ person_ids: names, sample_ids: samples, cue, score: likeness }) {
    const side = (name, place) => {
      const other = names[1 - place];
      const merged = () => {
        this.pairs.data &&= this.pairs.data.filter((pair) => !pair.person_ids.includes(other));
        this.pairs.load();
      };
      const keep = () => askToMerge(other, samples[1 - place], name, merged);
      return h(
        "figure",
        samplePicture(samples[place], `Sample of ${name}`, "large"),
        h("figcaption", h("a", { href: personLink(name) }, name)),
        may("admin") &&
          button("Keep this name", {
            icon: "merge",
            "aria-label": `Keep this name: ${name}`,
            onclick: keep,
          }),
      );
    };
    return h(
      "li.card.stack",
      { key: JSON.stringify(names) },
      h(
        "div.row.spread",
        h("strong", `Alike in ${cuesText([cue])}`),
        h("span.faint", `Score ${score(likeness)}`),
      ),
      h("div.compare", names.map(side)),
    );
  }

  view() {
    const cure = may("admin")
      ? "If two are one person, choose the name to keep."
      : "An admin can merge them.";
    return [
      peopleHeading("#duplicates"),
      loaded(this.pairs, (pairs) =>
        pairs.length
          ? h(
              "div.stack",
              h("p.faint", `Someone who is enrolled twice is often answered as “Unsure”. ${cure}`),
              h(
                "ul.pairs",
                pairs.map((pair) => this.#pair(pair)),
              ),
            )
          : empty(
              "check",
              "No likely duplicates",
              h("p.faint", "No two names look like one person."),
            ),
      ),
    ];
  }
}
