// Pictures that load when they come into view. An <img> cannot send the key by itself.

import { call } from "./api.js";
import { h, redraw } from "./dom.js";
import { persist } from "./remote.js";

const MOST_KEPT = 600;
const AT_ONCE = 3; // of a browser's six connections; the rest stay free for what is pressed

export class Pictures {
  #urls = new Map(); // null while it loads, and "" if there is none
  #waiting = [];
  #running = 0;

  constructor(atOnce) {
    this.atOnce = atOnce;
  }

  // `make()` gives the picture's blob.
  view(id, make, alt, selector = "") {
    const url = this.#urls.get(id);
    if (url)
      return h(`span.picture${selector}`, { key: `${id} shown` }, h("img", { src: url, alt }));
    if (url === "") return h(`span.picture.gone${selector}`, { key: `${id} gone` }, "No picture");
    return h(`span.picture${selector}`, { key: id, onseen: () => this.#want(id, make) });
  }

  #want(id, make) {
    if (this.#urls.has(id)) return;
    this.#urls.set(id, null);
    this.#waiting.push([id, make]);
    if (this.#running < this.atOnce) this.#work();
  }

  async #work() {
    this.#running++;
    while (this.#waiting.length) {
      const [id, make] = this.#waiting.pop(); // the newest is the likeliest to be in view still
      this.#urls.set(id, await persist(make).then(URL.createObjectURL, () => ""));
      if (this.#urls.size > MOST_KEPT) this.#forget(this.#urls.keys().next().value);
      redraw();
    }
    this.#running--;
  }

  #forget(id) {
    URL.revokeObjectURL(this.#urls.get(id));
    this.#urls.delete(id);
  }

  // Those in view are then made again.
  clear() {
    for (const [id, url] of this.#urls) if (url !== null) this.#forget(id);
  }
}

const samples = new Pictures(AT_ONCE);

export function samplePicture(sampleId, alt = "", size = "") {
  const query = { full: size === "large" || null };
  const make = () => call("GET", `samples/${sampleId}/thumbnail`, { query });
  return samples.view(`${sampleId}${query.full ? " full" : ""}`, make, alt, size && `.${size}`);
}

export const coverOf = ({ samples }) =>
  (samples.find((sample) => sample.modality === "image") ?? samples[0]).sample_id;
