// A file with a box on everyone in it.

import { h } from "../lib/dom.js";
import {
  bound,
  button,
  empty,
  failure,
  note,
  percent,
  progress,
  textField,
  uploading,
} from "../lib/widgets.js";
import { clock } from "../lib/words.js";
import { EVERYONE, label, sightingList, timeline, tone } from "./sightings.js";

const LEAST_DRAG = 8; // screen pixels; less is a click
const LINGER = 0.1; // seconds that a box stays beyond its path

function boxAt({ box, path, start, end }, time) {
  if (!path) return box;
  if (time < start - LINGER || time > end + LINGER) return null;
  const after = path.findIndex((point) => point.time > time);
  if (after <= 0) return path.at(after).box;
  const [from, to] = [path[after - 1], path[after]];
  const share = (time - from.time) / (to.time - from.time);
  return from.box.map((edge, n) => edge + share * (to.box[n] - edge));
}

const placed = ([x, y, width, height], media) => ({
  left: percent(x / media.width),
  top: percent(y / media.height),
  width: percent(width / media.width),
  height: percent(height / media.height),
});

function boxView(search, sighting, active) {
  const { media } = search.inquiry;
  const box = boxAt(sighting, media.time);
  if (!box) return null;
  return h(
    "button.box",
    {
      key: sighting.query_id,
      type: "button",
      class: [
        tone(sighting),
        box[1] < 0.08 * media.height && "high",
        box[0] > 0.7 * media.width && "right",
      ],
      style: { ...placed(box, media), "--depth": Math.round(99 - (98 * box[3]) / media.height) },
      tabindex: -1, // the list below serves the keyboard
      "aria-pressed": sighting === active || active === EVERYONE,
      "aria-label": `Box ${sighting.number}`,
      onclick: () => search.select(sighting, media.time),
    },
    h("span.tag", h("b", sighting.number), h("span", label(sighting))),
  );
}

// A mouse can always drag a box. A finger scrolls, until "Mark someone" is pressed.
function dragging(search) {
  const { media } = search.inquiry;
  const pointAt = ({ currentTarget, clientX, clientY }) => {
    const area = currentTarget.getBoundingClientRect();
    const within = (share, length) => Math.round(Math.min(Math.max(share, 0), 1) * length);
    return [
      within((clientX - area.left) / area.width, media.width),
      within((clientY - area.top) / area.height, media.height),
    ];
  };
  return {
    onpointerdown(event) {
      const wanted = event.button === 0 && (event.pointerType === "mouse" || search.typedBox);
      search.drag = wanted ? { from: pointAt(event), x: event.clientX, y: event.clientY } : null;
    },
    onpointermove(event) {
      const { drag } = search;
      if (!drag || !event.buttons) return;
      const moved = Math.min(Math.abs(event.clientX - drag.x), Math.abs(event.clientY - drag.y));
      if (!drag.box && moved < LEAST_DRAG) return;
      event.currentTarget.setPointerCapture(event.pointerId);
      const [[x, y], [toX, toY]] = [drag.from, pointAt(event)];
      drag.box = [Math.min(x, toX), Math.min(y, toY), Math.abs(toX - x), Math.abs(toY - y)];
    },
    onpointerup() {
      if (search.drag?.box) finishMarking(search, search.drag.box);
      search.drag = null;
    },
    onpointercancel: () => (search.drag = null),
  };
}

function finishMarking(search, box) {
  search.typedBox = null;
  search.mark(box);
}

function markingTools(search) {
  const { typedBox } = search;
  const toggle = () => (search.typedBox = typedBox ? null : { text: "" });
  const onsubmit = () => finishMarking(search, typedBox.text.split(",").map(Number));
  const pattern = String.raw`(\s*\d+\s*,){3}\s*\d+\s*`;
  return h(
    "form.row.bottom",
    { onsubmit },
    button("Mark someone", { icon: "mark", "aria-pressed": Boolean(typedBox), onclick: toggle }),
    typedBox
      ? textField("Drag from head to foot, or type x, y, width, height", {
          ...bound(typedBox, "text"),
          pattern,
          required: true,
        })
      : h("span.faint.small.aside", "If someone has no box."),
  );
}

function picture(search, sightings, active, drawable) {
  const { media, kind } = search.inquiry;
  const { conversion } = media;
  if (kind === "video" && !media.playable) {
    const retry = button("Try again", { onclick: () => media.convert() });
    return h(
      "div.stage.waiting",
      conversion?.error
        ? failure(conversion.error, retry)
        : conversion &&
            (uploading(conversion, "Converting the video for this browser…") ||
              progress("Opening…")),
    );
  }
  const draft = search.drag?.box ?? (search.marking.busy && search.marked);
  return h(
    "div.stage",
    h(
      "div.frame",
      {
        class: [kind, drawable && "drawable", search.typedBox && "marking"],
        style: { "--aspect": media.width / media.height },
        ...(drawable && dragging(search)),
      },
      media.element,
      sightings.map((sighting) => boxView(search, sighting, active)),
      draft && h("div.box.draft", { style: placed(draft, media) }),
    ),
  );
}

// `active` is the sighting that the screen is about, or EVERYONE.
export function stage(inquiry, active) {
  const { search, media, kind } = inquiry;
  if (search.error && (kind !== "photo" || !media)) {
    return h("section.card", empty("warning", "Nothing to show"));
  }
  if (!media) return h("section.card", h("div.stage.waiting"));
  const answered = search.sightings && !search.outdated;
  const sightings = answered ? search.sightings : [];
  const convert = () => media.convert();
  return h(
    "section.card.viewer",
    { key: inquiry.id, "aria-label": inquiry.file.name },
    picture(search, sightings, active, answered && kind === "photo"),
    search.damaged &&
      note("warn", `The video is damaged. Only ${clock(media.seconds ?? 0)} of it played.`),
    kind === "video" && timeline(search, sightings, active),
    kind === "photo" && answered && [sightingList(search, active), markingTools(search)],
    kind === "video" &&
      answered &&
      !media.conversion &&
      h(
        "button.link.small",
        { type: "button", onclick: convert },
        "Boxes in the wrong place? Play the video as Mien sees it.",
      ),
  );
}

// Why there is no sighting to show yet, or null.
export function searchStatus(search, again) {
  const retry = (text) => button(text, { onclick: again });
  if (search.error) return failure(search.error, retry("Try again"));
  if (search.outdated)
    return note("warn", "People have changed since this search.", retry("Search again"));
  if (!search.sightings) {
    return [
      progress(...search.step),
      search.trouble && note("warn", `${search.trouble.message} Still watching…`),
    ];
  }
  if (search.marking.busy) return progress("Searching…");
  if (search.marking.error)
    return failure(
      search.marking.error,
      button("Dismiss", { onclick: () => (search.marking.error = null) }),
    );
  if (search.sightings.length) return null;
  const cure =
    search.inquiry.kind === "photo" ? "If someone is there, mark them on the picture." : "";
  return empty(
    "search",
    "Nobody in view",
    h("p.faint", `Mien needs to see people from head to foot. ${cure}`),
  );
}
