// A field for a person's name, which suggests enrolled ones and knows whether this one is taken.

import { call, findPerson } from "./api.js";
import { h, newId } from "./dom.js";
import { Remote } from "./remote.js";
import { bound, textField } from "./widgets.js";

const TYPING_MILLISECONDS = 200;

export class NameField {
  #listId = newId();
  #found = new Remote(async (signal) => {
    const { name } = this;
    if (!name) return { name, person: null, people: [] };
    const [person, { people }] = await Promise.all([
      findPerson(name, signal),
      call("GET", "gallery", { query: { containing: name, limit: 8 }, signal }),
    ]);
    return { name, person, people };
  });

  constructor(text = "", onTyped = () => {}) {
    Object.assign(this, { text, onTyped });
    if (text) this.refresh();
  }

  get name() {
    return this.text.trim().normalize();
  }

  // The person of this name; null if there is none, and undefined until that is known.
  get person() {
    const found = this.#found.data;
    return this.name && found?.name === this.name ? found.person : undefined;
  }

  refresh(delay) {
    this.#found.load(delay);
  }

  view(label, props) {
    const typed = bound(this, "text", () => {
      this.refresh(TYPING_MILLISECONDS);
      this.onTyped();
    });
    const others = (this.#found.data?.people ?? []).filter(
      ({ person_id }) => person_id !== this.name,
    );
    return [
      textField(label, {
        ...typed,
        list: this.#listId,
        required: true,
        pattern: ".*\\S.*",
        ...props,
      }),
      h(
        "datalist",
        { id: this.#listId },
        others.map(({ person_id }) => h("option", { value: person_id })),
      ),
    ];
  }
}
