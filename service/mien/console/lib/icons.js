// Line icons on a 24-unit square.

import { h } from "./dom.js";

const ring = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

const PATHS = {
  search: `${ring(10.5, 10.5, 6.5)}M15.5 15.5 20.5 20.5`,
  people: `${ring(9, 8, 3.5)}M2.5 20c.4-4 3-5.5 6.5-5.5s6.1 1.5 6.5 5.5M16 4.7c3.5 1 3.5 5.6 0 6.6M18 15c2 .7 3.2 2.3 3.5 5`,
  enrol: `${ring(10, 8, 3.5)}M3.5 20c.4-4 3-5.5 6.5-5.5s6.1 1.5 6.5 5.5M19.5 7v6M16.5 10h6`,
  updates: "M4 20V14M9.3 20V10M14.7 20v-7M20 20V4.5",
  audit: "M5 3.5h14v17H5zM8.5 8h7M8.5 12h7M8.5 16h4",
  keys: `${ring(7.5, 15.5, 4)}M10.5 12.5 19.5 3.5M16 7l3 3`,
  book: "M12 6.5C10 5 7 4.5 3.5 5v13.5C7 18 10 18.5 12 20c2-1.5 5-2 8.5-1.5V5C17 4.5 14 5 12 6.5zV20",
  leave: "M10 4H5v16h5M10 12h10M16 8l4 4-4 4",
  upload: "M12 15.5V4M7.5 8.5 12 4l4.5 4.5M4 15v5h16v-5",
  download: "M12 4v11.5M7.5 11l4.5 4.5 4.5-4.5M4 15v5h16v-5",
  check: "M5 12.5 10 17.5 19 7",
  cross: "M6 6l12 12M18 6 6 18",
  plus: "M12 5v14M5 12h14",
  play: "M8 5v14l11-7z",
  pause: "M8.5 5.5v13M15.5 5.5v13",
  back: "M14.5 6l-6 6 6 6",
  next: "M9.5 6l6 6-6 6",
  undo: "M8 5 4 9l4 4M4 9h10a5.5 5.5 0 0 1 0 11H9",
  bin: "M4.5 7h15M9.5 7V4h5v3M6.5 7l1 13h9l1-13",
  pen: "M4 20l1-4.5L16.5 4 20 7.5 8.5 19z",
  merge: "M6 4v3c0 4 6 4 6 8v5M18 4v3c0 4-6 4-6 8M8.5 16.5 12 20l3.5-3.5",
  mark: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  warning: "M12 4 21.5 20h-19zM12 10.5v4M12 17.3v.1",
  clothes: "M9 4 3 7.5l2 4 2.5-1V20h9v-9.5l2.5 1 2-4L15 4c-1 2.5-5 2.5-6 0z",
  body: `${ring(12, 4.5, 2)}M6.5 13 9 9h6l2.5 4M10 9v12M14 9v12M10 14.5h4`,
  gait: `${ring(13.5, 4, 1.8)}M12.5 8.5 11 14l-3.5 7M11 14l4 3 1 4M12.5 8.5 8 10.5l-1 3M12.5 8.5l2.5 3.5 3 .8`,
};

export const icon = (name) =>
  h("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": true }, h("path", { d: PATHS[name] }));
