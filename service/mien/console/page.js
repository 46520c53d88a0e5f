// Building and reporting. Users' text only ever becomes text nodes.

import { call, key } from "./api.js";

export const $ = (selector) => document.querySelector(selector);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

export function notify(message, isError = false) {
  Object.assign($("#notice"), { textContent: message, className: isError ? "error" : "" });
}

export function report(error) {
  if (error.status === 401) {
    key.forget();
    dispatchEvent(new Event("hashchange"));
  }
  notify(error.message, true);
}

// An event handler that shows its work and its failure, and ignores a second press meanwhile.
export const action = (work) => async (event) => {
  event.preventDefault();
  const target = event.currentTarget;
  if (target.ariaBusy) return;
  target.ariaBusy = "true";
  notify("");
  await work(target).catch(report);
  target.ariaBusy = null;
};

export const button = (text, ariaLabel, work) =>
  element("button", { type: "button", ariaLabel, onclick: action(work) }, text);

// A thumbnail needs the key, which an <img> cannot send by itself.
export function thumbnail(sampleId, alt) {
  const image = element("img", { className: "thumbnail", alt, onload: () => URL.revokeObjectURL(image.src) });
  call("GET", `samples/${sampleId}/thumbnail`).then((blob) => (image.src = URL.createObjectURL(blob)), () => image.remove());
  return image;
}

export function bar(share, good, mark) {
  const percent = (value) => `${100 * Math.min(Math.max(value, 0), 1)}%`;
  const fill = element("div", { className: good ? "fill good" : "fill" });
  fill.style.width = percent(share);
  const line = mark !== undefined && element("div", { className: "mark", title: "Threshold" });
  if (line) line.style.left = percent(mark);
  return element("div", { className: "bar" }, fill, line);
}
