// The frame around the screens: who is signed in, and which screen the address names.

import { afterDrawing, h, mount, newId, redraw } from "./lib/dom.js";
import { icon } from "./lib/icons.js";
import { dismiss, overlays } from "./lib/overlays.js";
import { may, session, signOut } from "./lib/session.js";
import { iconButton } from "./lib/widgets.js";
import { AuditScreen } from "./screens/audit.js";
import { DuplicatesScreen } from "./screens/duplicates.js";
import { EnrolScreen } from "./screens/enrol.js";
import { KeysScreen } from "./screens/keys.js";
import { PeopleScreen } from "./screens/people.js";
import { PersonScreen } from "./screens/person.js";
import { SearchScreen } from "./screens/search.js";
import { SignInScreen } from "./screens/sign-in.js";
import { UpdatesScreen } from "./screens/updates.js";

// A screen holds its state and has `view()`. It may have `enter(argument)`, `leave()` and
// `drop(files)`. Those `under` another have no link of their own, and start afresh on each visit.
const ROUTES = new Map([
  ["search", { title: "Search", role: "query", Screen: SearchScreen }],
  ["people", { title: "People", role: "enrol", Screen: PeopleScreen }],
  ["person", { title: "People", role: "enrol", Screen: PersonScreen, under: "people" }],
  ["duplicates", { title: "People", role: "enrol", Screen: DuplicatesScreen, under: "people" }],
  ["enrol", { title: "Enrol", role: "enrol", Screen: EnrolScreen }],
  ["updates", { title: "Updates", role: "admin", Screen: UpdatesScreen }],
  ["audit", { title: "Audit", role: "admin", Screen: AuditScreen }],
  ["keys", { title: "Keys", role: "admin", Screen: KeysScreen }],
]);

const visits = new Map(); // by route: its screen, and where the operator was on it
let current = null;
let dragging = false;

function address() {
  const [name, ...rest] = location.hash.slice(1).split("/");
  try {
    if (ROUTES.has(name) && may(ROUTES.get(name).role))
      return [name, decodeURIComponent(rest.join("/"))];
  } catch {} // a damaged link
  return ["search", ""];
}

function navigate() {
  if (!session.me) return;
  dismiss();
  if (current) {
    current.scroll = scrollY;
    current.link = document.activeElement.closest("main a")?.getAttribute("href");
    current.screen.leave?.();
  }
  const [name, argument] = address();
  const { title, under, Screen } = ROUTES.get(name);
  current = (!under && visits.get(name)) || { name, id: newId(), screen: new Screen(), scroll: 0 };
  visits.set(name, current);
  current.screen.enter?.(argument);
  document.title = `${title} · Mien`;
  afterDrawing(() => {
    const link =
      current.link && document.querySelector(`main a[href="${CSS.escape(current.link)}"]`);
    (link || document.querySelector("h1"))?.focus({ preventScroll: true });
    scrollTo(0, current.scroll);
  });
}

function sidebar() {
  const here = ROUTES.get(current.name).under ?? current.name;
  const links = [...ROUTES]
    .filter(([, { role, under }]) => may(role) && !under)
    .map(([name, { title }]) =>
      h(
        "a",
        { href: `#${name}`, "aria-current": name === here ? "page" : null },
        icon(name),
        title,
      ),
    );
  return h(
    "header.sidebar",
    h("div.brand", h("img", { src: "console/icon.svg", alt: "" }), "Mien"),
    h("nav", { "aria-label": "Screens" }, links),
    h("a.reference", { href: "docs", target: "_blank" }, icon("book"), h("span", "API reference")),
    h(
      "div.me",
      h("div", h("strong", session.me.name), h("span.faint.small", `Role: ${session.me.role}`)),
      iconButton("leave", "Sign out", { onclick: () => signOut() }),
    ),
  );
}

const signIn = new SignInScreen(navigate);

mount(document.querySelector("#app"), () =>
  session.me && current
    ? [
        sidebar(),
        h("main", { key: current.id, class: dragging && "dragging" }, current.screen.view()),
        overlays(),
      ]
    : !session.leaving && signIn.view(),
);

history.scrollRestoration = "manual";
addEventListener("hashchange", navigate);

// A file that is dropped beside a target would otherwise replace the page.
for (const type of ["dragover", "dragleave", "drop", "paste"]) {
  addEventListener(type, (event) => {
    const { types, files } = event.dataTransfer ?? event.clipboardData;
    if (!types.includes("Files")) return;
    event.preventDefault();
    dragging = type === "dragover" && Boolean(current?.screen.drop);
    if (files.length && (type === "drop" || type === "paste")) current?.screen.drop?.([...files]);
    redraw();
  });
}
