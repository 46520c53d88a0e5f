// Each model's versions, and where they came from.

import { h } from "../lib/dom.js";
import { button, pill } from "../lib/widgets.js";
import { MODELS, moment } from "../lib/words.js";

export function origin({ origin, covariate }) {
  const taught = `Taught ${covariate ? `“${covariate}” ` : ""}by ${origin}`;
  return { shipped: "Shipped with Mien", installed: "Installed from a file" }[origin] ?? taught;
}

export function versionList(versions, onSwitch) {
  const row = (version) => {
    const { version: name, active, replaced, created_at } = version;
    return h(
      "li.row",
      { key: name },
      h(
        "div.grow",
        h("strong", name),
        h("p.small", origin(version), replaced && `, after ${replaced}`),
        h("p.faint.small", moment(created_at)),
      ),
      active
        ? pill("In use", "good")
        : button("Use", { "aria-label": `Use ${name}`, onclick: () => onSwitch(version) }),
    );
  };
  const model = ([name, title]) =>
    h(
      "div",
      h("h3.faint", `${title} model`),
      h(
        "ul.rows",
        versions
          .filter((version) => version.model === name)
          .reverse()
          .map(row),
      ),
    );
  return h(
    "section.card.stack",
    { "aria-label": "Model versions" },
    h("h2", "Model versions"),
    Object.entries(MODELS).map(model),
  );
}
