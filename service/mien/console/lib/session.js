// Who is signed in. The key lasts as long as the tab.

const ROLES = ["query", "enrol", "admin"];

export const session = {
  me: null,
  leaving: false,
  key: sessionStorage.getItem("mien-key"),
  farewell: sessionStorage.getItem("mien-farewell"),
  // Counts this tab's renames, merges and erasures. An older answer may hold a name that is gone.
  namesRevision: 0,
};
sessionStorage.removeItem("mien-farewell");

export const may = (role) => ROLES.indexOf(session.me.role) >= ROLES.indexOf(role);

export function signIn(key, me) {
  sessionStorage.setItem("mien-key", key);
  Object.assign(session, { key, me, farewell: null });
}

// Loading the page anew is the one sure way to leave nothing of this key's behind.
export function signOut(farewell = "") {
  if (!sessionStorage.getItem("mien-key")) return;
  sessionStorage.removeItem("mien-key");
  sessionStorage.setItem("mien-farewell", farewell);
  Object.assign(session, { me: null, leaving: true });
  history.replaceState(null, "", location.pathname);
  location.reload();
}
