// Controls made from a model's record schema.
import { element, field, select } from "./dom.js";
import { plain } from "./parts.js";

function control({ type, values }) {
  if (type === "text") return element("textarea", { rows: 7, required: true });
  if (type === "number") return element("input", { type: "number", step: "any" });
  if (type === "date") return element("input", { type: "date" });
  return values.length ? select([["", "Not known"], ...values.toSorted()]) : element("input");
}

/** The controls, and a function that reads them as a record. */
export function recordFields(model) {
  const pairs = model.record_schema.fields.map((one) => [one, control(one)]);
  const nodes = pairs.map(([one, input]) =>
    field(plain(one.name), input, one.minimum != null && `Seen: ${one.minimum} to ${one.maximum}`),
  );
  return [nodes, () => Object.fromEntries(pairs.map(([one, input]) => [one.name, input.value]))];
}

/** A slider from 0 to 1 that shows its value and, if it has terms, the term. */
export function slider(words, terms, oninput = () => {}) {
  const input = element("input", { type: "range", min: 0, max: 1, step: 0.01 });
  const shown = element("span.value");
  const describe = () => {
    const term = terms[Math.max(Math.ceil(input.value * terms.length) - 1, 0)];
    shown.textContent = `${term} · ${input.valueAsNumber.toFixed(2)}`;
    input.setAttribute("aria-valuetext", shown.textContent);
  };
  input.addEventListener("input", () => {
    describe();
    oninput();
  });
  const node = field(words, input);
  node.classList.add("slider");
  input.before(shown);
  const set = (value) => {
    input.value = value;
    describe();
  };
  return { node, set, get: () => input.valueAsNumber };
}

/** Two sliders for an expert's own likelihood and severity. */
export function ratingFields() {
  const terms = ["Low", "Medium", "High", "Critical"];
  const sliders = ["likelihood", "severity"].map((name) => [name, slider(`Your ${name}`, terms)]);
  return {
    nodes: sliders.map(([, one]) => one.node),
    set: (answer) => sliders.forEach(([name, one]) => one.set(answer[name])),
    get: () => Object.fromEntries(sliders.map(([name, one]) => [name, one.get()])),
  };
}
