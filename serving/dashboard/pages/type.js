import { ask } from "../api.js";
import { card, element, form, load, small, text } from "../dom.js";
import { recordFields } from "../fields.js";
import { cautions, chances, columns, corrections, placeholder, withModel } from "../parts.js";

function highlighted(narrative, words) {
  const letters = [...narrative]; // the offsets count characters, not UTF-16 units
  const top = Math.max(0.02, ...words.map((one) => one.importance));
  let at = 0;
  const pieces = words.map(({ word, start, end, importance }) => {
    const gap = letters.slice(at, start).join("");
    const strength = importance / top;
    at = end;
    return [
      gap,
      strength < 0.1
        ? word
        : element(
            strength > 0.5 ? "mark.strong" : "mark",
            { style: { "--share": 0.6 * strength } },
            word,
          ),
    ];
  });
  return element("p.narrative", {}, pieces, letters.slice(at).join(""));
}

async function reading(model, record) {
  const answer = await ask("explain", model, record);
  const likeliest = Object.entries(answer.probabilities).toSorted((a, b) => b[1] - a[1]);
  return card(
    `Most likely: ${answer.prediction}`,
    chances(likeliest.slice(0, 8), answer.prediction),
    cautions(answer),
    element("h3", {}, "The words that say so"),
    highlighted(record[answer.explanation.field], answer.explanation.words),
    answer.text_used !== undefined && small(`It read only: “${answer.text_used}”`),
    corrections(model, record, answer),
  );
}

export const type = (page) =>
  withModel(
    page,
    (model) => model.kind === "accident-type",
    "accident-type model",
    (model) => {
      const [fields, read] = recordFields(model);
      const result = placeholder("Paste a narrative, and its type appears here.");
      const submit = () => load(result, () => reading(model, read()), { waiting: "Reading it…" });
      const claim = text(`This model ${model.trained_on.task}.`);
      return columns(
        card(
          "What happened",
          claim,
          form(submit, fields, element("button.main", {}, "Find the type")),
        ),
        result,
      );
    },
  );
