// Calls to the service. The key lasts as long as the tab.

export const key = {
  get: () => sessionStorage.getItem("mien-key"),
  set: (value) => sessionStorage.setItem("mien-key", value),
  forget: () => sessionStorage.removeItem("mien-key"),
};

export async function call(method, path, body) {
  const headers = { Authorization: `Bearer ${key.get()}` };
  if (body && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const response = await fetch(path, { method, headers, body });
  const isJson = response.headers.get("Content-Type")?.includes("json");
  if (!response.ok) {
    const problem = isJson ? await response.json() : { detail: `The server answered ${response.status}.` };
    throw Object.assign(new Error(problem.detail), problem);
  }
  if (response.status === 204) return null;
  return isJson ? response.json() : response.blob();
}

export const personPath = (id) => `gallery/${encodeURIComponent(id)}`;
