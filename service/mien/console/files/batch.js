// The files that were chosen together, of which one is open.

import { h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { fileButton, iconButton } from "../lib/widgets.js";
import { Inquiry } from "./inquiry.js";

export class Batch {
  clothes = "auto";

  constructor(inquiries = []) {
    this.inquiries = inquiries;
    this.open = inquiries[0];
  }

  add(files) {
    const added = files.map((file) => new Inquiry(file));
    this.inquiries.push(...added);
    this.show(added[0]);
  }

  // The open file first, and then the others one by one.
  async show(inquiry = this.open) {
    const turn = (this.turn = Symbol());
    this.open = inquiry;
    await inquiry?.ask(this.clothes);
    for (const other of [...this.inquiries]) {
      const wanted = this.turn === turn && this.inquiries.includes(other);
      if (wanted && !other.search) await other.ask(this.clothes);
    }
  }

  remove(inquiry) {
    inquiry.close();
    this.inquiries = this.inquiries.filter((other) => other !== inquiry);
    if (this.open === inquiry) this.open = this.inquiries[0];
    this.show();
  }

  close() {
    for (const inquiry of this.inquiries.splice(0)) inquiry.close();
  }

  // `mark(inquiry)` adds to a file's tab.
  tabs(mark) {
    const tab = (inquiry) =>
      h(
        "li.file",
        { key: inquiry.id, class: inquiry === this.open && "open" },
        h(
          "button",
          {
            type: "button",
            "aria-pressed": inquiry === this.open,
            onclick: () => this.show(inquiry),
          },
          mark?.(inquiry),
          h("span", inquiry.file.name),
        ),
        iconButton("cross", `Remove ${inquiry.file.name}`, { onclick: () => this.remove(inquiry) }),
      );
    return h("ul.files", { "aria-label": "Files" }, this.inquiries.map(tab));
  }
}

export const dropZone = (title, hint, onFiles) =>
  fileButton(
    ".drop",
    [
      icon("upload"),
      h("strong", title),
      h("span.faint", hint),
      h("span.button.primary", "Choose files"),
    ],
    onFiles,
    { multiple: true },
  );

export const moreFiles = (text, onFiles) =>
  fileButton(".button", [icon("upload"), text], onFiles, { multiple: true });
