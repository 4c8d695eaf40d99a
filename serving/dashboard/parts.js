// What several pages show.
import { get, labelling, upload } from "./api.js";
import {
  button,
  card,
  element,
  field,
  link,
  list,
  load,
  more,
  row,
  select,
  small,
  text,
} from "./dom.js";

export const percent = (share) => `${Math.round(100 * share)}%`;
export const capital = (words) => words.charAt(0).toUpperCase() + words.slice(1);
export const plain = (name) => capital(name.replaceAll("_", " "));
export const count = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const day = (iso, year = "numeric") =>
  new Date(iso.slice(0, 10)).toLocaleDateString("en-GB", {
    day: "numeric",
    month: "short",
    year: year || undefined,
    timeZone: "UTC",
  });

// A step has a colour and a shape, so that neither is the only signal.
const STEPS = {
  low: 1,
  green: 1,
  moderate: 2,
  medium: 2,
  amber: 2,
  high: 3,
  critical: 4,
  "extremely high": 4,
  red: 4,
};
export const SHAPES = ["–", "●", "◆", "▲", "■"];
export const stepOf = (level) => STEPS[level] ?? 0;

export function badge(level, words = capital(level), step = stepOf(level)) {
  return element(
    `span.badge.step-${step}`,
    {},
    element("span", { "aria-hidden": "true" }, SHAPES[step]),
    " ",
    words,
  );
}

export function bar(words, share, figure = percent(share), kind = "plain") {
  const track = element(`span.track.${kind}`, {
    style: { "--share": percent(Math.min(share, 1)) },
  });
  return element("div.bar", {}, element("span", {}, words), track, element("b", {}, figure));
}

export const chances = (entries, chosen) =>
  entries.map(([name, share]) =>
    bar(name, share, percent(share), name === chosen ? "plain" : "faint"),
  );

export function cautions(answer) {
  const reasons = answer.warnings.map((one) => `${capital(one)}.`);
  if (answer.unvalidated)
    reasons.push("No experts' labels have shown yet that this model is right.");
  if (!reasons.length && !answer.needs_review) return null;
  const title = answer.needs_review ? "Have an expert check this." : "Take care.";
  return element(
    "div.caution",
    {},
    element("b", {}, title),
    " ",
    reasons.length > 1 ? list(reasons) : (reasons[0] ?? "The model is not sure."),
  );
}

export const empty = (words, ...rest) => element("div.empty", {}, text(words), rest);

/** The page for the served model that fits and that the address names, with a way to another. */
export async function withModel(page, fits, noun, make) {
  const models = (await get("models")).models.filter(fits);
  if (!models.length)
    return empty(
      `No ${noun} is ready yet.`,
      row(link("#data", "Train one"), link("#models", "See the models")),
    );
  const model = models.find((one) => one.name === page.query.get("model")) ?? models[0];
  const onchange = ({ target }) =>
    (location.hash = `${page.name}?${new URLSearchParams({ model: target.value })}`);
  const { rows, file } = model.trained_on;
  const origin = small(
    `${model.name}, version ${model.version}`,
    rows ? `, from ${count(rows, "row")} of ${file}` : "",
  );
  const picker =
    models.length > 1 &&
    field(
      "Model",
      select(
        models.map((one) => one.name),
        { onchange },
        model.name,
      ),
    );
  return [element("div.origin", {}, picker, origin), await make(model)];
}

/** A place for the outcome of a label, and the function that sends one. */
export function teacher(model) {
  const outcome = element("div", { "aria-live": "polite" });
  const send = (record, label, answer, words) => {
    const store = labelling(model, record, label, answer);
    return load(
      outcome,
      async () => {
        const reply = await store();
        const next = reply.retraining
          ? link("#models", "The model is learning now.")
          : `${count(reply.waiting, "label")} so far for its next lesson.`;
        return element("p.saved", {}, `Saved: ${words}. `, next);
      },
      { waiting: "Saving…" },
    );
  };
  return [outcome, send];
}

/** One click gives the right class. */
export function corrections(model, record, answer) {
  const [outcome, send] = teacher(model);
  const choices = model.label_schema.enum.map((name) =>
    button(name, () => send(record, name, answer, name)),
  );
  return [element("h3", {}, "Your label"), row(choices), outcome];
}

/** A file input. `then` gets the upload, and gives what to show. */
export function uploader(words, hint, result, then) {
  const input = element("input", {
    type: "file",
    accept: ".csv,.tsv,.txt,.xlsx,.xls,.ods,.parquet,.json,.jsonl,.zip",
  });
  const sheet = element("input");
  const dates = select([
    ["", "As the file shows"],
    ["day-first", "Day first: 31/12"],
    ["month-first", "Month first: 12/31"],
  ]);
  const send = () => {
    const options = Object.entries({ sheet: sheet.value, dates: dates.value }).filter(
      ([, one]) => one,
    );
    if (input.files[0])
      load(result, async () => then(await upload(input.files[0], Object.fromEntries(options))), {
        waiting: "Reading the file…",
      });
  };
  const box = element("div", { onchange: send }, field(words, input, hint));
  box.append(more("Sheet and date order", row(field("Sheet", sheet), field("Dates", dates))));
  return box;
}

export const columns = (...children) => element("div.columns", {}, children);
export const placeholder = (words) => element("div", {}, card(null, empty(words)));
