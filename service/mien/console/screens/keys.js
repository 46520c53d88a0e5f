// Who may use Mien.

import { call } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { ask, tell } from "../lib/overlays.js";
import { Action, Remote } from "../lib/remote.js";
import { session } from "../lib/session.js";
import {
  bound,
  button,
  failure,
  field,
  heading,
  loaded,
  note,
  pill,
  selectField,
  submit,
  textField,
} from "../lib/widgets.js";
import { ROLES, day } from "../lib/words.js";

const ROLE_CHOICES = Object.entries(ROLES).map(([role, text]) => [
  role,
  `${role}: ${text.toLowerCase()}`,
]);

function secret({ name, key }, onDone) {
  // The clipboard is closed to pages that are served over plain HTTP.
  const copy = async ({ currentTarget }) => {
    currentTarget.closest(".note").querySelector("input").select();
    try {
      await navigator.clipboard.writeText(key);
      tell("Copied the key.");
    } catch {
      tell("The key is selected. Copy it from there.");
    }
  };
  return note(
    "good",
    field(
      `The key for ${name}`,
      h("input.secret", { readonly: true, value: key, oncreate: (input) => input.select() }),
    ),
    h("p.small", "Copy it now. It cannot be shown again."),
    h("div.row", button("Copy", { onclick: copy }), button("Done", { onclick: onDone })),
  );
}

export class KeysScreen {
  draft = { name: "", role: "query" };
  made = [];
  making = new Action();
  keys = new Remote((signal) => call("GET", "keys", { signal }));

  enter() {
    this.keys.load();
  }

  async #make() {
    const json = { ...this.draft };
    this.made.unshift(await call("POST", "keys", { json }).finally(() => this.keys.load()));
    if (this.draft.name === json.name) this.draft.name = "";
  }

  #revoke({ name }) {
    const own = name === session.me.name;
    ask({
      title: `Revoke ${name}?`,
      verb: "Revoke key",
      danger: true,
      body: () =>
        h(
          "p",
          own
            ? "You are signed in with this key, and will be signed out."
            : "Whoever uses it is locked out at once.",
          " This cannot be undone.",
        ),
      work: async () => {
        await call("DELETE", `keys/${encodeURIComponent(name)}`).finally(() => this.keys.load());
        this.made = this.made.filter((key) => key.name !== name);
        tell(`Revoked ${name}.`);
      },
    });
  }

  #row(key) {
    const { name, role, created_at, revoked_at } = key;
    const revoke = button("Revoke", {
      class: "danger",
      "aria-label": `Revoke ${name}`,
      onclick: () => this.#revoke(key),
    });
    return h(
      "li.row",
      { key: name, class: revoked_at && "faint" },
      h(
        "div.grow",
        h(
          "div.row.tight",
          h("strong", name),
          pill(role),
          name === session.me.name && pill("You", "accent"),
        ),
        h(
          "p.faint.small",
          created_at ? `Made ${day(created_at)}` : "Set on the server, and changed only there",
        ),
      ),
      revoked_at ? h("span.small", `Revoked ${day(revoked_at)}`) : created_at && revoke,
    );
  }

  view() {
    const { draft, making } = this;
    const liveFirst = (keys) =>
      [{ name: "admin", role: "admin" }, ...keys].sort(
        (a, b) => Boolean(a.revoked_at) - Boolean(b.revoked_at),
      );
    return [
      heading("Keys"),
      h(
        "div.split.form-first",
        h(
          "div",
          loaded(this.keys, (keys) =>
            h(
              "ul.card.rows",
              { "aria-label": "Keys" },
              liveFirst(keys).map((key) => this.#row(key)),
            ),
          ),
        ),
        h(
          "div.stack",
          h(
            "form.card.stack",
            { onsubmit: () => making.run(() => this.#make()) },
            h("h2", "Make a key"),
            h(
              "p.faint.small",
              "Give each person or program its own. The audit log shows its name.",
            ),
            textField("Name", {
              ...bound(draft, "name"),
              required: true,
              placeholder: "front-desk",
            }),
            selectField("Role", ROLE_CHOICES, bound(draft, "role")),
            failure(making.error),
            submit("Make key", { busy: making.busy }),
          ),
          this.made.map((key) =>
            h(
              "div",
              { key: key.name },
              secret(key, () => this.made.splice(this.made.indexOf(key), 1)),
            ),
          ),
        ),
      ),
    ];
  }
}
