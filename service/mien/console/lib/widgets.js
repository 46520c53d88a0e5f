// Small views that the screens share.

import { h } from "./dom.js";
import { icon } from "./icons.js";
import { score } from "./words.js";

export const percent = (share) => `${100 * Math.min(Math.max(share, 0), 1)}%`;
export const personLink = (name) => `#person/${encodeURIComponent(name)}`;

// A busy button is not `disabled`, which would take the keyboard's focus from it.
export function button(text, { icon: name, busy, off, onclick, ...props } = {}) {
  const press = (event) => (busy || off ? event.preventDefault() : onclick?.(event));
  return h(
    "button.button",
    { type: "button", "aria-disabled": busy || off || null, onclick: press, ...props },
    busy ? h("span.spinner") : name && icon(name),
    text,
  );
}

export const submit = (text, props) => button(text, { type: "submit", class: "primary", ...props });

export const iconButton = (name, label, props) =>
  button("", { icon: name, class: "bare", "aria-label": label, title: label, ...props });

// Props that tie a control to `state[name]`.
export const bound = (state, name, then) => ({
  value: state[name],
  oninput({ target }) {
    state[name] = target.value;
    then?.();
  },
});

export const field = (label, control) => h("label.field", h("span", label), control);

export const textField = (label, props) =>
  field(label, h("input", { type: "text", autocomplete: "off", maxlength: 200, ...props }));

// `options` are texts by value, or pairs where an object would reorder them.
export function selectField(label, options, props) {
  const pairs = Array.isArray(options) ? options : Object.entries(options);
  const choices = pairs.map(([value, text]) => h("option", { value }, text));
  return field(label, h("select", { "aria-label": label, ...props }, choices));
}

// A real file input under a label, so that the keyboard and a phone's picker work.
export function fileButton(selector, content, onFiles, props) {
  const onchange = ({ target }) => {
    const files = [...target.files];
    target.value = "";
    if (files.length) onFiles(files);
  };
  return h(
    `label.chooser${selector}`,
    content,
    h("input.unseen", { type: "file", onchange, ...props }),
  );
}

export const heading = (title, ...tools) =>
  h("header.heading", h("h1", { tabindex: -1 }, title), h("div.row", tools));

export const pill = (text, tone = "") => h("span.pill", { class: tone }, text);

export const note = (tone, ...content) =>
  h(
    "div.note",
    { class: tone, role: tone === "bad" ? "alert" : null },
    icon(tone === "good" ? "check" : "warning"),
    h("div", content),
  );

export const failure = (error, ...more) => error && note("bad", error.message, more);

export const empty = (name, title, ...more) => h("div.empty", icon(name), h("h2", title), more);

export function progress(label, share) {
  const known = share != null;
  return h(
    "div.progress",
    h(
      "div.row.spread",
      h("span", { role: "status" }, label),
      known && h("span.faint", `${Math.floor(100 * share)}%`),
    ),
    h("progress", { "aria-label": label, value: share }),
  );
}

export const uploading = (action, afterwards) =>
  action.busy &&
  (action.progress < 1 ? progress("Uploading…", action.progress) : progress(afterwards));

// What is known of a remote value: its content, a wait, or why there is none.
export function loaded(remote, view) {
  const { data, error, loading } = remote;
  return [
    error?.passing ? note("warn", `${error.message} Trying again…`) : failure(error),
    data !== undefined
      ? h("div.loaded", { "aria-busy": loading }, view(data))
      : !error && h("div.empty", { role: "status" }, h("span.spinner"), "Loading…"),
  ];
}

export function pager(pages, place, [back, forward] = ["Previous", "Next"]) {
  const [first, last] = [!pages.cursors.length, !pages.data.next];
  const turn = (text, name, off) =>
    button(text, {
      icon: name,
      off: off || pages.loading,
      onclick: () => pages.turn(name === "next"),
    });
  return (
    !(first && last) &&
    h(
      "nav.pager",
      { "aria-label": "Pages" },
      turn(back, "back", first),
      h("span.faint", place),
      turn(forward, "next", last),
    )
  );
}

export function meter(value, threshold, trusted) {
  return h(
    "div.meter",
    { class: trusted && value >= threshold && "good" },
    h(
      "div.row.spread",
      h("strong", `Score ${score(value)}`),
      h("span.faint", `A match needs ${score(threshold)}`),
    ),
    h(
      "div.track",
      h("i", { style: { width: percent(value) } }),
      h("b", { style: { left: percent(threshold) } }),
    ),
    h("div.row.spread.faint.small", h("span", "0: a stranger"), h("span", "1: the enrolled file")),
  );
}
