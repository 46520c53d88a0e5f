// Everyone in a file: a row of people for a photo, and a timeline for a video.

import { h } from "../lib/dom.js";
import { iconButton, percent } from "../lib/widgets.js";
import { clock, count } from "../lib/words.js";

const TICK_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600];
const MOST_TICKS = 6;

export const EVERYONE = Symbol();

export function label({ decision, reason, matches }) {
  if (decision === "match") return matches[0].person_id;
  return { ambiguous: "Unsure", poor_input: "Unclear" }[reason] ?? "Unknown";
}

export const tone = ({ decision, reason }) =>
  decision === "match" ? "named" : reason === "poor_input" ? "unclear" : "unnamed";

export const badge = (sighting) => h("span.badge", { class: tone(sighting) }, sighting.number);

export const span = ({ start, end }) => `${clock(start)}–${clock(end)}`;

const choice = (selector, sighting, active, onclick, ...content) =>
  h(
    `button${selector}`,
    {
      type: "button",
      class: tone(sighting),
      "aria-pressed": sighting === active || active === EVERYONE,
      "aria-label": `${sighting.number}: ${label(sighting)}${sighting.path ? `, ${span(sighting)}` : ""}`,
      onclick,
    },
    content,
  );

export function sightingList(search, active) {
  const item = (sighting) =>
    h(
      "li",
      { key: sighting.query_id },
      choice(
        ".sighting",
        sighting,
        active,
        () => search.select(sighting),
        search.inquiry.media.cropView(sighting, "", ".small"),
        badge(sighting),
        h("span.name", label(sighting)),
      ),
    );
  return (
    search.sightings.length > 0 &&
    h("ul.sightings", { "aria-label": "People in the photo" }, search.sightings.map(item))
  );
}

function appearance(search, sighting, active) {
  const { media } = search.inquiry;
  const { start, end } = sighting;
  // A click on the bar goes to that moment, and any other to where they are seen best.
  const onclick = ({ target, clientX }) => {
    if (!target.matches(".bar")) return search.select(sighting);
    const { left, width } = target.getBoundingClientRect();
    search.select(sighting, start + ((clientX - left) / width) * (end - start));
  };
  const style = {
    left: percent(start / media.seconds),
    width: percent((end - start) / media.seconds),
  };
  return h(
    "li",
    { key: sighting.query_id },
    choice(
      ".lane",
      sighting,
      active,
      onclick,
      h(
        "span.who",
        media.cropView(sighting, "", ".tiny"),
        badge(sighting),
        h("span.name", h("strong", label(sighting)), h("span.faint.small", span(sighting))),
      ),
      h("span.lane-track", h("span.bar", { style })),
    ),
  );
}

export function timeline(search, sightings, active) {
  const { media } = search.inquiry;
  const { seconds, time, playing } = media;
  if (!seconds) return null;
  const step = TICK_SECONDS.find((tick) => seconds / tick <= MOST_TICKS) ?? seconds;
  const ticks = Array.from({ length: Math.ceil((0.95 * seconds) / step) }, (_, n) =>
    h("span", { style: { left: percent((n * step) / seconds) } }, clock(n * step)),
  );
  const slider = h("input", {
    type: "range",
    min: 0,
    max: seconds,
    step: "any",
    value: time,
    "aria-label": "Position",
    "aria-valuetext": clock(time),
    oninput: ({ target }) => media.seek(target.valueAsNumber),
  });
  return h(
    "div.timeline",
    h(
      "div.lane.controls",
      h(
        "span.who",
        iconButton(playing ? "pause" : "play", playing ? "Pause" : "Play", {
          class: "primary round",
          off: !media.playable,
          onclick: () => media.toggle(),
        }),
        h("span.clock", clock(time), h("span.faint", ` / ${clock(seconds)}`)),
      ),
      h("span.lane-track", slider, h("span.ticks", { "aria-hidden": true }, ticks)),
    ),
    sightings.length > 0 &&
      h(
        "div.lanes",
        h(
          "ul",
          { "aria-label": count(sightings.length, "appearance") },
          sightings.map((sighting) => appearance(search, sighting, active)),
        ),
        h(
          "div.lane.playhead",
          h("span"),
          h("span.lane-track", h("i", { style: { left: percent(time / seconds) } })),
        ),
      ),
  );
}
