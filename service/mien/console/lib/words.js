// The API's terms in an operator's words.

export const number = (value) => value.toLocaleString("en");
export const count = (amount, one, many = `${one}s`) =>
  `${number(amount)} ${amount === 1 ? one : many}`;
export const listed = (items) => new Intl.ListFormat("en-GB").format(items);
export const score = (value) => value.toFixed(2).replace("-0.00", "0.00");
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const day = (time) => new Date(time).toLocaleDateString([], { dateStyle: "medium" });
export const moment = (time, timeStyle = "short") =>
  new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle });

export function clock(seconds) {
  const full = new Date(Math.floor(seconds) * 1000).toISOString().slice(11, 19);
  return full.replace(/^00:0?|^0/, "");
}

// "2 pictures and 1 walk"
export function samplesText(modalities) {
  const walks = modalities.filter((modality) => modality === "gait").length;
  const pictures = modalities.length - walks;
  return listed(
    [pictures && count(pictures, "picture"), walks && count(walks, "walk")].filter(Boolean),
  );
}

export const ROLES = {
  query: "Searches and reviews",
  enrol: "Also enrols, and sees people",
  admin: "Does everything",
};
export const CUES = { clothes: "Clothes", body: "Body", gait: "Walk" };
export const MODELS = { same: CUES.clothes, changed: CUES.body, gait: CUES.gait };
export const cuesText = (cues) => listed(cues.map((cue) => CUES[cue].toLowerCase()));

export function advice(gap, { views }) {
  return {
    no_picture: "No picture yet. Add a photo or a video, so that a photo can find them.",
    no_walk: "No walk yet. A video of them walking helps most after a change of clothes.",
    one_view:
      views[0] === "side"
        ? "Seen walking from the side only. Add a walk towards the camera, or away from it."
        : "Seen walking from the front or back only. Add a walk across the view.",
  }[gap];
}

// The service writes for programmers: it names fields, routes, options and settings.
const REWORDED = [
  [/(?<=^|\. )(GET |POST |\/openapi\.json ).*?(\.(?= |$)|$)/g, ""],
  [/ Choose one with `.*/, " Pick one of them."],
  [/, or mark them with `box`/, ""],
  [/raise MIEN_\w+( or MIEN_\w+)?/g, "have the limit raised"],
  [/MIEN_MAX_\w+/g, "the limit"],
  [/give --force.*/, "tick “Even if it is worse”."],
  [/`(person_id|name|into)`:?/g, "The name"],
  [/`(covariate|camera|box)`:?/g, "The $1"],
  [/`since` is after `until`/, "“From” is after “To”"],
  [/\bModel (same|changed|gait):/g, (_, model) => `${MODELS[model]} model:`],
  [/\bmethod=(\w+)/g, "the method $1"],
  [/\b1 samples\b/g, "1 sample"],
  [/\b1 people\b/g, "1 person"],
  [/(?<=^|\s)'([^']*)'(?=[\s.,:;]|$)/g, "“$1”"],
  [/`/g, ""],
];

export const plain = (detail) =>
  REWORDED.reduce((text, rule) => text.replace(...rule), detail).trim();
