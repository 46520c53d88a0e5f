// Calls to the service. Every failure has a message that an operator can read.

import { redraw } from "./dom.js";
import { session, signOut } from "./session.js";
import { plain } from "./words.js";

const READ_TIMEOUT = 30_000;

export class Failure extends Error {
  constructor(message, status = 400) {
    super(message);
    this.status = status;
    this.passing = [0, 502, 503, 504].includes(status); // the same call may work later
  }
}

const UNREACHABLE = "Mien cannot be reached. Check your connection.";
const given = (fields) => Object.entries(fields).filter(([, value]) => (value ?? "") !== "");

function bodyOf({ form, json }) {
  if (!form) return json && new Blob([JSON.stringify(json)], { type: "application/json" });
  const body = new FormData();
  for (const [name, value] of given(form)) body.append(name, value);
  return body;
}

// `fetch` cannot tell how far an upload is.
function send(method, path, options) {
  const { key = session.key, query = {}, headers, signal, onUpload, patient } = options;
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const request = new XMLHttpRequest();
    const parameters = String(new URLSearchParams(given(query)));
    request.open(method, parameters ? `${path}?${parameters}` : path);
    request.responseType = "blob";
    if (method === "GET" && !patient) request.timeout = READ_TIMEOUT;
    for (const header of Object.entries({ Authorization: `Bearer ${key}`, ...headers })) {
      request.setRequestHeader(...header);
    }
    if (onUpload) {
      request.upload.onprogress = request.upload.onload = ({ loaded, total }) => {
        onUpload(total ? loaded / total : 1);
        redraw();
      };
    }
    const abort = () => request.abort();
    signal?.addEventListener("abort", abort);
    request.onloadend = () => {
      signal?.removeEventListener("abort", abort);
      if (request.status) resolve(request);
      else reject(signal?.aborted ? signal.reason : new Failure(UNREACHABLE, 0));
    };
    request.send(bodyOf(options));
  });
}

// Gives JSON as a value, and anything else as a blob. Once `signal` is aborted it only throws.
export async function call(method, path, options = {}) {
  const { status, response } = await send(method, path, options);
  const isJson = response?.size && response.type.includes("json");
  const answer = isJson ? JSON.parse(await response.text()) : response;
  options.signal?.throwIfAborted();
  if (status < 300) return answer;
  if (status === 401) signOut("Your key is no longer valid. Sign in with another.");
  const message = answer?.detail ? plain(answer.detail) : `Mien did not answer (error ${status}).`;
  throw new Failure(message, status);
}

export const personPath = (name) => `gallery/${encodeURIComponent(name)}`;

export function findPerson(name, signal) {
  return call("GET", personPath(name), { signal }).catch((error) => {
    if (error.status !== 404) throw error;
    return null;
  });
}

// A browser reports a refusal in mid-upload as a lost connection, so the size is checked first.
export function checkSize(file, limit) {
  const most = session.me.limits[limit];
  if (file.size <= most) return;
  throw new Failure(`${file.name} is over the limit of ${+(most / 1e6).toPrecision(3)} MB.`, 413);
}

// For a rename, a merge or an erasure. Even a failed one may have reached the server.
export function changeNames(method, path, options) {
  return call(method, path, options).finally(() => session.namesRevision++);
}
