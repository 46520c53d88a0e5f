// Enrolling a person, picked out of photos and videos.

import { Batch, dropZone, moreFiles } from "../files/batch.js";
import { Enrolment, forecast, longVideoNote } from "../files/enrolment.js";
import { isUsable } from "../files/inquiry.js";
import { EVERYONE } from "../files/sightings.js";
import { searchStatus, stage } from "../files/stage.js";
import { h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { NameField } from "../lib/name-field.js";
import { samplePicture } from "../lib/pictures.js";
import { bound, button, heading, note, submit, textField } from "../lib/widgets.js";
import { count } from "../lib/words.js";

const DONE_SHOWN = 5;

const newDraft = (name = "", tags = { covariate: "", camera: "" }, inquiries = []) => ({
  nameField: new NameField(name),
  tags: { ...tags },
  batch: new Batch(inquiries),
});

const needsAttention = ({ search }) => search?.error || (search?.sightings && !search.picked);

function fileMark(inquiry) {
  if (needsAttention(inquiry)) return h("span.warn", icon("warning"));
  return inquiry.search?.picked ? h("span.good", icon("check")) : h("span.spinner");
}

export class EnrolScreen {
  drafts = [newDraft()]; // the last is shown; one that is taken up again goes on top
  enrolments = [];

  get draft() {
    return this.drafts.at(-1);
  }

  enter(name) {
    if (name && name !== this.draft.nameField.name) this.#begin(newDraft(name));
    this.draft.nameField.refresh();
    if (this.draft.batch.open?.search.outdated) this.draft.batch.show();
  }

  #begin(draft) {
    if (!this.draft.nameField.text && !this.draft.batch.open) this.drafts.pop();
    this.drafts.push(draft);
    draft.batch.show();
  }

  drop(files) {
    this.draft.fault = null;
    this.draft.batch.add(files);
  }

  #submit() {
    const { draft } = this;
    const { nameField, tags, batch } = draft;
    const unready = batch.inquiries.find(needsAttention);
    if (!batch.open) return (draft.fault = "Choose a photo or a video first.");
    if (unready) {
      batch.open = unready;
      return (draft.fault = `Pick the person in ${unready.file.name}, or remove that file.`);
    }
    const parts = batch.inquiries
      .splice(0)
      .map((inquiry) => ({ inquiry, search: inquiry.search, sighting: inquiry.search?.picked }));
    const onStored = (inquiry) => {
      inquiry.close();
      this.draft.nameField.refresh();
    };
    const enrolment = new Enrolment({
      name: nameField.name,
      known: Boolean(nameField.person),
      parts,
      tags,
      onStored,
    });
    this.enrolments = [
      enrolment,
      ...this.enrolments.filter(({ done }, place) => !done || place < DONE_SHOWN),
    ];
    this.drafts.pop();
    if (!this.draft) this.drafts.push(newDraft());
  }

  #edit(enrolment) {
    this.enrolments = this.enrolments.filter((other) => other !== enrolment);
    this.#begin(
      newDraft(
        enrolment.name,
        enrolment.tags,
        enrolment.parts.map((part) => part.inquiry),
      ),
    );
  }

  #picked(inquiry) {
    const { search, media } = inquiry;
    const { batch, nameField } = this.draft;
    const status = searchStatus(search, () => batch.show());
    const { picked } = search;
    if (status) return status;
    if (picked ? !isUsable(picked) : !search.sightings.some(isUsable)) {
      return note("warn", "Too little can be seen. Mien needs a clear view from head to foot.");
    }
    const takeAll =
      search.mayBeOnePerson &&
      button("They are all one person", {
        "aria-pressed": search.all,
        onclick: () => (search.all ? search.select(picked) : search.selectAll()),
      });
    if (!picked) {
      const found = count(
        search.sightings.length,
        ...(inquiry.kind === "video" ? ["appearance"] : ["person", "people"]),
      );
      return note("warn", `This ${inquiry.kind} shows ${found}. Pick the one to enrol.`, takeAll);
    }
    const alike = [null, "ambiguous"].includes(picked.reason) && picked.matches[0];
    const useName = () => (this.draft.nameField = new NameField(alike.person_id));
    return [
      h(
        "div.compare.short",
        h(
          "figure",
          media.cropView(picked, "The person to enrol", ".large"),
          h("figcaption", "To enrol"),
        ),
        alike &&
          h(
            "figure",
            samplePicture(alike.sample_id, `Enrolled sample of ${alike.person_id}`, "large"),
            h("figcaption", `Enrolled: ${alike.person_id}`),
          ),
      ),
      alike &&
        alike.person_id !== nameField.name &&
        note(
          "warn",
          `They look like ${alike.person_id}, who is already enrolled.`,
          button(`Use the name ${alike.person_id}`, { onclick: useName }),
        ),
      takeAll,
      longVideoNote(inquiry),
    ];
  }

  #form() {
    const { nameField, tags, batch, fault } = this.draft;
    return h(
      "form.card.stack",
      { onsubmit: () => this.#submit() },
      batch.open && this.#picked(batch.open),
      h("div.stack.tight", nameField.view("Name"), forecast(nameField)),
      h(
        "div.row.even",
        textField("Condition (optional)", { ...bound(tags, "covariate"), placeholder: "coat" }),
        textField("Camera (optional)", { ...bound(tags, "camera"), placeholder: "lobby" }),
      ),
      fault && (!batch.open || batch.inquiries.some(needsAttention)) && note("bad", fault),
      submit(nameField.person ? "Add to this person" : "Enrol"),
    );
  }

  view() {
    const { batch } = this.draft;
    const { open } = batch;
    const onFiles = (files) => this.drop(files);
    const item = (enrolment) =>
      h(
        "li.stack.tight",
        { key: enrolment.id },
        enrolment.view(button("Edit", { onclick: () => this.#edit(enrolment) })),
      );
    return [
      heading("Enrol", open && moreFiles("Add files", onFiles)),
      open && batch.tabs(fileMark),
      h(
        "div.split",
        open
          ? stage(open, open.search.all ? EVERYONE : open.search.picked)
          : dropZone(
              "Drop photos or videos of one person",
              "Others may be in them: you pick whom to enrol. A video of them walking helps most.",
              onFiles,
            ),
        h(
          "div.stack",
          this.#form(),
          this.enrolments.length > 0 &&
            h("ul.stack.enrolments", { "aria-label": "Enrolments" }, this.enrolments.map(item)),
        ),
      ),
    ];
  }
}
