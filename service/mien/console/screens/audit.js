// The log of every search and change.

import { call } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { NameField } from "../lib/name-field.js";
import { Action, Pages, Remote } from "../lib/remote.js";
import {
  bound,
  button,
  empty,
  failure,
  field,
  heading,
  loaded,
  pager,
  selectField,
} from "../lib/widgets.js";
import { ACTIONS, entryTable } from "./entries.js";

const PAGE = 50;
const TYPING_MILLISECONDS = 300;
const NO_FILTERS = { key_name: "", action: "", decision: "", since: "", until: "" };

const instant = (local) => (local ? new Date(local).toISOString() : null);

export class AuditScreen {
  filters = { ...NO_FILTERS };
  export = new Action();
  keys = new Remote((signal) => call("GET", "keys", { signal }));
  pages = new Pages((before, signal) =>
    call("GET", "audit", { query: { ...this.#query(), limit: PAGE, before }, signal }),
  );
  person = this.#personField();

  #personField(name) {
    return new NameField(name, () => this.pages.restart(TYPING_MILLISECONDS));
  }

  #query() {
    const { filters } = this;
    return {
      ...filters,
      person_id: this.person.name,
      since: instant(filters.since),
      until: instant(filters.until),
    };
  }

  #reset(name) {
    Object.assign(this, { filters: { ...NO_FILTERS }, person: this.#personField(name) });
    this.pages.restart();
  }

  enter(name) {
    this.keys.load();
    if (name) this.#reset(name);
    else this.pages.load();
  }

  leave() {
    this.pages.stop();
  }

  async #download() {
    const csv = await call("GET", "audit.csv", { query: this.#query(), patient: true });
    const link = Object.assign(document.createElement("a"), {
      href: URL.createObjectURL(csv),
      download: "mien-audit.csv",
    });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  }

  #filters() {
    const filter = (name) => bound(this.filters, name, () => this.pages.restart());
    const time = (label, name) =>
      field(
        label,
        h("input", { type: "datetime-local", max: "9999-01-01T00:00", ...filter(name) }),
      );
    const names = ["admin", "system", ...(this.keys.data ?? []).map((key) => key.name)];
    return h(
      "form.filters",
      { role: "search", onsubmit: () => this.pages.restart() },
      this.person.view("Person", { required: false, placeholder: "Anyone" }),
      selectField("Key", [["", "Any"], ...names.map((name) => [name, name])], filter("key_name")),
      selectField("Action", { "": "Any", ...ACTIONS }, filter("action")),
      selectField(
        "Decision",
        { "": "Any", match: "Match", unknown: "Unknown" },
        filter("decision"),
      ),
      time("From", "since"),
      time("To", "until"),
    );
  }

  view() {
    const { pages } = this;
    const filtered = Object.values(this.#query()).some(Boolean);
    const table = ({ entries }) =>
      entries.length
        ? [
            entryTable(entries),
            pager(pages, `Page ${pages.cursors.length + 1}`, ["Newer", "Older"]),
          ]
        : empty("audit", "No entry passes these filters");
    return [
      heading(
        "Audit",
        filtered && button("Clear filters", { icon: "cross", onclick: () => this.#reset() }),
        button("Export CSV", {
          icon: "download",
          busy: this.export.busy,
          onclick: () => this.export.run(() => this.#download()),
        }),
      ),
      failure(this.export.error),
      this.#filters(),
      pages.error?.status === 404
        ? empty(
            "people",
            "Nobody is enrolled under this name",
            h("p.faint", "Type a whole name, or choose a suggestion."),
          )
        : loaded(pages, table),
    ];
  }
}
