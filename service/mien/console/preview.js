// Shows the chosen file, and lets a box be dragged on it.

import { $, element } from "./page.js";

const preview = $("#preview");
const boxField = $("#query").elements.box;
const outline = element("div", { className: "box", hidden: true });
let media = null;

const size = () => [media.naturalWidth ?? media.videoWidth, media.naturalHeight ?? media.videoHeight];

export function showFile(file) {
  if (media) URL.revokeObjectURL(media.src);
  const isVideo = file.type.startsWith("video/");
  media = element(isVideo ? "video" : "img", {
    src: URL.createObjectURL(file),
    onerror: () => preview.replaceChildren(), // the service reads more formats than browsers do
    ...(isVideo ? { muted: true, autoplay: true, loop: true } : { alt: "The chosen picture" }),
  });
  preview.replaceChildren(media, outline);
  setBox(null);
}

export function drawBox(box) {
  outline.hidden = box?.length !== 4 || !media;
  if (outline.hidden) return;
  ["left", "top", "width", "height"].forEach((side, n) => {
    outline.style[side] = `${(100 * box[n]) / size()[n % 2]}%`;
  });
}

export function setBox(box) {
  boxField.value = box?.join(",") ?? "";
  drawBox(box);
}

function pointAt(event) {
  const area = media.getBoundingClientRect();
  const shares = [(event.clientX - area.left) / area.width, (event.clientY - area.top) / area.height];
  return shares.map((share, n) => Math.round(Math.min(Math.max(share, 0), 1) * size()[n]));
}

preview.onpointerdown = (down) => {
  const [x, y] = pointAt(down);
  setBox(null);
  preview.setPointerCapture(down.pointerId);
  preview.onpointermove = (move) => {
    const [toX, toY] = pointAt(move);
    setBox([Math.min(x, toX), Math.min(y, toY), Math.abs(toX - x), Math.abs(toY - y)]);
  };
};
preview.onlostpointercapture = () => (preview.onpointermove = null);
boxField.oninput = () => drawBox(boxField.value.split(",").map(Number));
