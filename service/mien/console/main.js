// Signing in, and moving between the pages.

import { call, key } from "./api.js";
import { $, action, notify, report } from "./page.js";
import { listPeople } from "./people.js";
import "./search.js";
import { listUpdates } from "./updates.js";

const pages = { "#search": async () => {}, "#people": listPeople, "#updates": listUpdates };

function showPage() {
  const signedIn = Boolean(key.get());
  const current = location.hash in pages ? location.hash : "#search";
  notify("");
  $("#sign-in").hidden = signedIn;
  $("nav").hidden = !signedIn;
  for (const page in pages) {
    $(page).hidden = !signedIn || page !== current;
    $(`nav a[href="${page}"]`).ariaCurrent = page === current ? "page" : null;
  }
  if (signedIn) pages[current]().catch(report);
  else $("#sign-in input").focus();
}

$("#sign-in").onsubmit = action(async (form) => {
  key.set(form.elements.key.value.trim());
  form.reset();
  await call("GET", "metrics"); // any live key may
  showPage();
});
$("#sign-out").onclick = () => {
  key.forget();
  location.reload();
};
addEventListener("hashchange", showPage);
showPage();
