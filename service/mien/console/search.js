// The search page.

import { call } from "./api.js";
import { $, action, bar, button, element, thumbnail } from "./page.js";
import { drawBox, setBox, showFile } from "./preview.js";

const form = $("#query");

function matchRow(answer, match) {
  const review = (text, confirmed) =>
    button(text, `${text} ${match.person_id}`, async (pressed) => {
      await call("POST", `query/${answer.query_id}/review`, { person_id: match.person_id, confirmed });
      for (const other of pressed.parentNode.children) other.ariaPressed = String(other === pressed);
    });
  const accepted = match.score >= answer.threshold;
  return element(
    "li",
    {},
    thumbnail(match.sample_id, `Best sample of ${match.person_id}`),
    element(
      "div",
      { className: "grow" },
      element("strong", {}, match.person_id),
      bar(match.score, accepted, answer.threshold),
      element("span", { className: "hint" }, `${match.score.toFixed(3)}, ${accepted ? "over" : "under"} the threshold`),
    ),
    element("div", { className: "row" }, review("Confirm", true), review("Reject", false)),
  );
}

function showAnswer(answer) {
  $("#decision").textContent = answer.decision === "match" ? `Match: ${answer.matches[0].person_id}` : "Unknown";
  const walk = answer.frames ? ` ${answer.frames} frames in ${answer.windows} windows.` : "";
  $("#answer-facts").textContent =
    `Threshold ${answer.threshold.toFixed(3)}, model ${answer.model_version}.${walk} Results are leads for a person to check.`;
  $("#matches").replaceChildren(...answer.matches.map((match) => matchRow(answer, match)));
  if (answer.box) drawBox(answer.box);
}

function showSeen({ pictures }) {
  const figure = ([name, png]) =>
    element(
      "figure",
      {},
      element("img", { src: `data:image/png;base64,${png}`, alt: `What the model saw: ${name}` }),
      element("figcaption", {}, name),
    );
  $("#seen").replaceChildren(...Object.entries(pictures).map(figure));
}

function clearAnswer() {
  $("#decision").textContent = "No result";
  for (const part of ["#answer-facts", "#matches", "#seen", "#choices"]) $(part).replaceChildren();
}

function offerChoice(box, number) {
  const choice = button(`Person ${number + 1}`, null, async () => {
    setBox(box);
    form.requestSubmit();
  });
  choice.onfocus = choice.onpointerenter = () => drawBox(box);
  return choice;
}

form.onsubmit = action(async () => {
  const fields = new FormData(form);
  clearAnswer();
  try {
    showAnswer(await call("POST", "query", fields));
  } catch (error) {
    $("#choices").replaceChildren(...(error.boxes ?? []).map(offerChoice));
    throw error;
  }
  showSeen(await call("POST", "explain", fields));
});

form.elements.file.onchange = ({ target }) => {
  clearAnswer(); // an old answer must not stand beside a new picture
  if (target.files.length) showFile(target.files[0]);
};
$("#search").ondragover = (event) => event.preventDefault();
$("#search").ondrop = (event) => {
  event.preventDefault();
  form.elements.file.files = event.dataTransfer.files;
  form.elements.file.dispatchEvent(new Event("change"));
};
