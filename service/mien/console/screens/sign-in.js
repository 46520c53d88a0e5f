// Asks for a key, or takes up the one that this tab has.

import { Failure, call } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { Action, Remote } from "../lib/remote.js";
import { session, signIn, signOut } from "../lib/session.js";
import { bound, button, failure, loaded, note, submit, textField } from "../lib/widgets.js";

// Chat programs and word processors put quotes and invisible characters around what is pasted.
const AROUND = /^[\s\p{Cf}\p{Pi}\p{Pf}"'`„]+|[\s\p{Cf}\p{Pi}\p{Pf}"'`]+$/gu;

export class SignInScreen {
  text = "";
  action = new Action();

  constructor(onSignedIn) {
    this.onSignedIn = onSignedIn;
    this.resuming = session.key && new Remote((signal) => this.#present(session.key, signal));
    this.resuming?.load();
  }

  async #present(key, signal) {
    signIn(key, await call("GET", "me", { key, signal }));
    this.onSignedIn();
  }

  async #submit() {
    const typed = this.text.replace(AROUND, "").replace(/[\p{Cc}\p{Cf}]/gu, "");
    const key = String.fromCharCode(...new TextEncoder().encode(typed)); // a header holds bytes
    await this.#present(key).catch((error) => {
      throw error.status === 401 ? new Failure("This key is wrong, or has been revoked.") : error;
    });
    this.text = "";
  }

  #form() {
    const input = {
      type: "password",
      required: true,
      maxlength: null,
      oncreate: (field) => field.focus(),
    };
    return [
      session.farewell && !this.action.error && note("bad", session.farewell),
      textField("Key", { ...bound(this, "text"), ...input }),
      failure(this.action.error),
      submit("Sign in", { busy: this.action.busy }),
      h(
        "p.faint.small",
        "The first start saves the admin key in Mien's data folder, in the file api-key.",
      ),
    ];
  }

  view() {
    const { resuming } = this;
    return h(
      "main.sign-in",
      h(
        "form.card.stack",
        { onsubmit: () => this.action.run(() => this.#submit()) },
        h("h1.brand", h("img", { src: "console/icon.svg", alt: "" }), "Mien"),
        resuming
          ? [
              loaded(resuming, () => null),
              resuming.error && button("Sign out", { onclick: () => signOut() }),
            ]
          : this.#form(),
      ),
    );
  }
}
