// Who is in these photos and videos?

import { Batch, dropZone, moreFiles } from "../files/batch.js";
import { searchStatus, stage } from "../files/stage.js";
import { h } from "../lib/dom.js";
import { bound, heading, selectField } from "../lib/widgets.js";
import { answerPanel } from "./answer.js";

const CLOTHES = {
  auto: "Not known",
  changed: "Changed since enrolment",
  same: "The same as enrolled",
};

export class SearchScreen {
  batch = new Batch();

  enter() {
    if (this.batch.open?.search.outdated) this.batch.show();
  }

  drop(files) {
    this.batch.close();
    this.batch.add(files);
  }

  view() {
    const { batch } = this;
    const { open } = batch;
    const onFiles = (files) => this.drop(files);
    const clothes = selectField(
      "Clothes",
      CLOTHES,
      bound(batch, "clothes", () => batch.show()),
    );
    return [
      heading("Search", open && moreFiles("New search", onFiles)),
      h("div.row.spread", batch.tabs(), h("div.inline", clothes)),
      open
        ? this.#result(open)
        : dropZone(
            "Drop a photo or a video",
            "Everyone in it is found and named. Silhouettes of a walk work too.",
            onFiles,
          ),
    ];
  }

  #result(inquiry) {
    const { search } = inquiry;
    const status = searchStatus(search, () => this.batch.show());
    const shown = status ? null : search.shown;
    return h(
      "div.split",
      stage(inquiry, shown),
      h(
        "section.card.stack.answer",
        { key: shown?.query_id ?? "status", "aria-label": "Answer" },
        status ?? answerPanel(search, shown),
      ),
    );
  }
}
