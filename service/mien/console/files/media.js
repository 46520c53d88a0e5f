// A chosen file as it is shown. Boxes are in the pixels of the upright original.

import { Failure, call } from "../lib/api.js";
import { redraw } from "../lib/dom.js";
import { Pictures } from "../lib/pictures.js";
import { Action } from "../lib/remote.js";

const MARGIN = 0.03; // of a box's height
const CROP_HEIGHT = 480;
const INTO_FRAME = 0.002; // seconds; a rounded time may fall just before its frame

// A detector's box as the service cuts it.
export function withMargin([x, y, width, height], original) {
  const margin = Math.round(MARGIN * height);
  const [left, top] = [Math.max(0, x - margin), Math.max(0, y - margin)];
  const right = Math.min(original.width, x + width + margin);
  return [left, top, right - left, Math.min(original.height, y + height + margin) - top];
}

function cut(source, sourceWidth, box, original) {
  const [left, top, across, down] = withMargin(box, original);
  const scale = sourceWidth / original.width;
  const shrink = Math.min(scale, CROP_HEIGHT / down);
  const canvas = document.createElement("canvas");
  [canvas.width, canvas.height] = [across, down].map((length) => Math.ceil(length * shrink));
  const area = [left, top, across, down].map((length) => length * scale);
  canvas.getContext("2d").drawImage(source, ...area, 0, 0, canvas.width, canvas.height);
  return new Promise((resolve) => canvas.toBlob(resolve));
}

// Also ends when the element fails, or is given another source.
const next = (element, wanted) =>
  new Promise((resolve, reject) => {
    const end = ({ type }) =>
      type === wanted ? resolve() : reject(new Failure("It cannot be shown."));
    for (const type of [wanted, "error", "emptied"])
      element.addEventListener(type, end, { once: true });
  });

class Media {
  crops = new Pictures(1); // a video can be at one time only

  cropView(sighting, alt, selector) {
    return this.crops.view(sighting.query_id, () => this.crop(sighting), alt, selector);
  }

  close() {
    this.crops.clear();
  }
}

// The service's preview of a photo or a walk. Browsers lack formats, and turn some another way.
export class Still extends Media {
  constructor({ width, height, picture }) {
    super();
    Object.assign(this, { width, height, element: new Image() });
    Object.assign(this.element, { alt: "The chosen file", draggable: false });
    this.ready = next(this.element, "load");
    this.element.src = `data:image/jpeg;base64,${picture}`;
  }

  async crop({ box }) {
    await this.ready;
    return cut(
      this.element,
      this.element.naturalWidth,
      box ?? [0, 0, this.width, this.height],
      this,
    );
  }
}

const newVideo = () =>
  Object.assign(document.createElement("video"), {
    muted: true,
    playsInline: true,
    preload: "auto",
  });

// Plays the browser's own copy of a video where it can, and else one that the service converts.
export class Film extends Media {
  element = newVideo();
  conversion = null;
  playable = false;
  time = 0;
  #stills = newVideo();
  #answer = null;

  constructor(file, signal) {
    super();
    Object.assign(this, { file, signal, width: 16, height: 9 });
    this.element.ariaLabel = "The chosen video";
    this.element.onerror = this.#stills.onerror = () => this.#fault();
    this.element.onplay = this.element.onpause = () => this.#follow();
    this.element.onloadedmetadata = () => {
      const { videoWidth: width, videoHeight: height } = this.element;
      if (!width) return this.#fault(); // only its sound plays
      Object.assign(this, { playable: true }, !this.#answer && { width, height });
      this.seek(this.time);
      this.#check();
      if (this.playable) this.opened();
    };
    this.#holdCrops();
    this.#open(file);
  }

  get playing() {
    return !this.element.paused;
  }

  get seconds() {
    return (
      this.#answer?.seconds ?? (Number.isFinite(this.element.duration) ? this.element.duration : 0)
    );
  }

  // What the service saw. Boxes would stand in the wrong place on a copy that differs from it.
  expect(answer) {
    this.#answer = answer;
    Object.assign(this, { width: answer.width, height: answer.height });
    this.#check();
  }

  #check() {
    if (!this.playable || !this.#answer || this.conversion) return;
    const { videoWidth, videoHeight, duration } = this.element;
    const sameShape = Math.abs((videoWidth * this.height) / (videoHeight * this.width) - 1) < 0.02;
    if (!sameShape || !(Math.abs(duration - this.seconds) < 0.5)) this.convert();
  }

  #fault() {
    this.playable = false;
    if (!this.conversion) this.convert();
    else if (!this.conversion.busy)
      this.conversion.error = new Failure("This browser cannot play the video.");
    redraw();
  }

  // Until a source has opened.
  #holdCrops() {
    const earlier = this.opened;
    this.ready = new Promise((resolve) => (this.opened = resolve));
    if (earlier) this.ready.then(earlier);
  }

  convert() {
    this.element.pause();
    this.playable = false;
    this.#holdCrops();
    this.crops.clear();
    (this.conversion = new Action()).run(async (onUpload) => {
      const options = { form: { file: this.file }, signal: this.signal, onUpload };
      this.#open(await call("POST", "preview/video", options));
    });
  }

  #open(blob) {
    URL.revokeObjectURL(this.element.src);
    this.element.src = this.#stills.src = URL.createObjectURL(blob);
  }

  #follow() {
    cancelAnimationFrame(this.frameRequest);
    if (this.playable) this.time = this.element.currentTime;
    if (this.playing) this.frameRequest = requestAnimationFrame(() => this.#follow());
    redraw();
  }

  toggle() {
    if (this.playing) this.element.pause();
    else this.element.play().catch(() => {}); // a pause came first
  }

  seek(time) {
    this.time = time;
    if (this.playable) this.element.currentTime = time + INTO_FRAME;
    redraw();
  }

  crop(sighting) {
    this.cutting = Promise.allSettled([this.cutting]).then(() => this.#cut(sighting));
    return this.cutting;
  }

  async #cut(sighting) {
    await this.ready;
    const [stills, { conversion }] = [this.#stills, this];
    try {
      if (!stills.readyState) await next(stills, "loadedmetadata");
      stills.currentTime = sighting.time + INTO_FRAME;
      await next(stills, "seeked");
    } catch (error) {
      if (this.conversion === conversion) throw error;
    }
    if (this.conversion !== conversion) return this.#cut(sighting);
    return cut(stills, stills.videoWidth, sighting.box, this);
  }

  close() {
    super.close();
    this.element.pause();
    this.element.onerror = this.#stills.onerror = null;
    URL.revokeObjectURL(this.element.src);
  }
}
