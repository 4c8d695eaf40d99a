import { get, labelling } from "../api.js";
import { button, card, element, failure, field, fill, row, small, text } from "../dom.js";
import { slider } from "../fields.js";
import { badge, cautions, chances, columns, count } from "../parts.js";
import { day, empty, plain, withModel } from "../parts.js";

function numberField({ name, value, terms }) {
  const words = `Your ${name || "answer"}`;
  if (terms) {
    const own = slider(words, terms);
    own.set(value);
    return own;
  }
  const input = element("input", { type: "number", step: "any", value });
  return { node: field(words, input), get: () => input.value };
}

/** What the model said, and each choice's words with a function that gives its label. */
function question({ answer, form }) {
  const likeliest = Object.entries(answer.probabilities ?? {}).toSorted((a, b) => b[1] - a[1]);
  const said = likeliest.length
    ? chances(likeliest.slice(0, 6), answer.prediction)
    : text(badge(String(answer.prediction)), " ", form.remark);
  const numbers = form.numbers.map((one) => ({ ...numberField(one), name: one.name }));
  const values = () =>
    numbers[0].name
      ? Object.fromEntries(numbers.map((one) => [one.name, one.get()]))
      : numbers[0].get();
  const choices = form.choices.map((one) => [one.words, () => one.label]);
  if (numbers.length) choices.push(["Save my values", values]);
  return [[said, numbers.map((one) => one.node)], choices];
}

const described = (record) =>
  element(
    "dl",
    {},
    Object.entries(record).map(([name, value]) => [
      element("dt", {}, plain(name)),
      element("dd", {}, value || "Not known"),
    ]),
  );

async function queue(model, signal) {
  const [body, status] = [element("div"), element("div", { "aria-live": "polite" })];
  let { items, waiting, log_days } = await get("review", { model: model.name, count: 200 });
  const done = [];
  let keys = {};

  async function label(item, words, chosen) {
    keys = {};
    try {
      await labelling(model, item.record, chosen, item.answer)();
      done.push(items.shift());
      waiting -= 1;
      fill(status, element("p.saved", {}, `Saved: ${words}.`));
      if (!items.length)
        ({ items, waiting } = await get("review", { model: model.name, count: 200 }));
    } catch (error) {
      fill(status, failure(error.message));
    }
    show();
  }

  function undo() {
    if (!done.length) return;
    items.unshift(done.pop());
    waiting += 1;
    fill(
      status,
      element("div.caution", {}, "Choose again. Your earlier label stands until you do."),
    );
    show();
  }

  function skip() {
    items.push(items.shift());
    show();
  }

  function show() {
    const keyed = (key, words, action) => {
      if (key) keys[key] = action;
      return button(
        [key && element("kbd", { "aria-hidden": "true" }, key.toUpperCase()), words],
        action,
        { "aria-keyshortcuts": key },
      );
    };
    keys = {};
    const back = done.length > 0 && keyed("u", "Undo", undo);
    const [item] = items;
    if (!item) {
      const words = log_days
        ? "Nothing waits for review."
        : "This model keeps no answers, so none come here.";
      return fill(body, card(null, empty(words, back)));
    }
    const [said, choices] = question(item);
    const buttons = choices.map(([words, chosen], at) =>
      keyed(at < 9 && `${at + 1}`, words, () => label(item, words, chosen())),
    );
    fill(
      body,
      text(`${count(waiting, "answer")} to review, the most informative first.`),
      columns(
        card(
          "The case",
          described(item.record),
          small(`Answered on ${day(item.at)} by version ${item.version}`),
        ),
        card(
          `The model said: ${item.answer.prediction}`,
          said,
          item.answer.warnings.length > 0 && cautions(item.answer),
          element("h3", {}, "Your label"),
          row(buttons),
          row(keyed("s", "Skip", skip), back),
        ),
      ),
    );
  }

  addEventListener(
    "keydown",
    (event) => {
      const isTyping = event.target.matches("select, textarea, input:not([type=range])");
      if (!(isTyping || event.repeat || event.ctrlKey || event.metaKey || event.altKey))
        keys[event.key.toLowerCase()]?.();
    },
    { signal },
  );
  show();
  return [body, status];
}

export async function review(page) {
  if (!page.query.has("model")) {
    const [busiest] = (await get("status")).models.toSorted((a, b) => b.to_review - a.to_review);
    page.query.set("model", busiest?.name);
  }
  return withModel(
    page,
    () => true,
    "model",
    (model) => queue(model, page.signal),
  );
}
