// Everyone who is enrolled.

import { call } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { samplePicture } from "../lib/pictures.js";
import { Pages } from "../lib/remote.js";
import { bound, empty, heading, loaded, pager, personLink } from "../lib/widgets.js";
import { count, number } from "../lib/words.js";

const PAGE = 60;
const TYPING_MILLISECONDS = 200;

const enrolLink = () => h("a.button.primary", { href: "#enrol" }, icon("plus"), "Enrol someone");

export function peopleHeading(here) {
  const tab = (href, text) => h("a", { href, "aria-current": href === here ? "page" : null }, text);
  return [
    heading("People", enrolLink()),
    h(
      "nav.tabs",
      { "aria-label": "Lists" },
      tab("#people", "Everyone"),
      tab("#duplicates", "Likely duplicates"),
    ),
  ];
}

const card = ({ person_id: name, sample_count, first_picture_id, first_sample_id }) =>
  h(
    "li",
    { key: name },
    h(
      "a.person",
      { href: personLink(name), title: name },
      samplePicture(first_picture_id ?? first_sample_id),
      h("strong.name", name),
      h("span.faint.small", count(sample_count, "sample")),
    ),
  );

export class PeopleScreen {
  text = "";
  pages = new Pages(async (after, signal) => {
    const [containing, first] = [this.text.trim(), this.pages.cursors.length * PAGE + 1];
    const page = await call("GET", "gallery", {
      query: { limit: PAGE, after, containing },
      signal,
    });
    return { ...page, containing, first };
  });

  async enter() {
    const { pages } = this;
    const arrived = await pages.load();
    if (arrived && !pages.data.people.length && pages.cursors.length) pages.turn(false);
  }

  leave() {
    this.pages.stop();
  }

  #list({ people, total, containing, first }) {
    if (total) {
      const place = `${number(first)}–${number(first + people.length - 1)} of ${number(total)}`;
      return [
        h("ul.people", { "aria-label": "People" }, people.map(card)),
        pager(this.pages, place),
      ];
    }
    if (containing) return empty("search", `No name contains “${containing}”`);
    return empty(
      "people",
      "Nobody is enrolled yet",
      h("p.faint", "One photo or a short video of a person is enough to start."),
    );
  }

  view() {
    const { pages } = this;
    const typed = bound(this, "text", () => pages.restart(TYPING_MILLISECONDS));
    const total =
      pages.data &&
      count(pages.data.total, "person", "people") + (pages.data.containing ? " found" : "");
    return [
      peopleHeading("#people"),
      h(
        "div.row.spread",
        h(
          "label.find",
          icon("search"),
          h("input", {
            type: "search",
            "aria-label": "Find by name",
            placeholder: "Find by name",
            ...typed,
          }),
        ),
        h("span.faint", { role: "status" }, total),
      ),
      loaded(pages, (page) => this.#list(page)),
    ];
  }
}
