// What stands above a screen: one question, and one passing message.

import { h, redraw } from "./dom.js";
import { Action } from "./remote.js";
import { button, failure, submit } from "./widgets.js";

const MESSAGE_MILLISECONDS = 8000;
let question = null;
let message = null;

export function tell(text) {
  const own = (message = { text });
  redraw();
  setTimeout(() => {
    if (message === own) message = null;
    redraw();
  }, MESSAGE_MILLISECONDS);
}

// Says what will happen, and stays open until `work` has succeeded. `body` and `ready` are views.
export function ask(options) {
  question = { action: new Action(), ready: () => true, ...options };
}

export function dismiss() {
  question?.element?.close(); // which gives the focus back
  question = null;
}

function dialog(own) {
  const { title, body, verb, danger, ready, work, action } = own;
  const onsubmit = async () => {
    if (!ready()) return;
    await action.run(work);
    if (question !== own) return action.error && tell(action.error.message);
    if (!action.error) dismiss();
    redraw();
  };
  const oncreate = (element) => (own.element = element).showModal();
  return h(
    "dialog",
    { "aria-label": title, oncreate, oncancel: dismiss },
    h(
      "form.stack",
      { onsubmit },
      h("h2", title),
      body(),
      failure(action.error),
      h(
        "div.row.end",
        button(action.busy ? "Close" : "Cancel", { onclick: dismiss }),
        submit(verb, {
          busy: action.busy,
          off: !ready(),
          class: danger ? "primary danger" : "primary",
        }),
      ),
    ),
  );
}

export const overlays = () => [
  question && dialog(question),
  h("div.toast", { role: "status" }, message && h("p", message.text)),
];
