// One site's week: its notes, the accidents that they resemble, and the expert's labels on both.
import { post } from "../api.js";
import { button, card, element, fill, list, load, more, row, small, text } from "../dom.js";
import { badge, capital, cautions, columns, count, day, percent, teacher } from "../parts.js";

export const LEVELS = ["low", "moderate", "high", "extremely high"];
const GRADES = { green: "Praise", amber: "Hazard", red: "Grave hazard" };
const NOTES_AT_ONCE = 15;

export const controls = (share) =>
  `Controls were in place in ${percent(share)} of the site's high-energy notes.`;

/** Who has said what of the week, or of one of its notes. */
function said(week, note) {
  const own = week.labels.filter((one) => one.note === note && !one.label.accident);
  const words = ({ label }) => label.level ?? GRADES[label.grade].toLowerCase();
  return own.length > 0 && text(small(own.map((one) => `${one.reviewer}: ${words(one)}`).join(" · ")));
}

const energy = (answer) =>
  answer.energy && `${capital(answer.energy)}${answer.control ? `, control ${answer.control}` : ""}`;

/** `choices` holds each button's words and label. */
function labelButtons(model, record, title, choices) {
  const [outcome, send] = teacher(model);
  const buttons = choices.map(([words, label]) =>
    button(words, () => send(record, label, null, words.toLowerCase())),
  );
  return [
    element("div.row.quiet", { role: "group", "aria-label": title }, small(title), buttons),
    outcome,
  ];
}

function accident(one, isReference) {
  const facts = [
    one.type && capital(one.type),
    `accident ${one.id}`,
    `likeness ${one.similarity.toFixed(2)}`,
    isReference && "the one to learn from",
  ];
  return [text(one.text), small(facts.filter(Boolean).join(" · "))];
}

function accidents(answer, mark = () => null) {
  const close = answer.matches.filter((one) => one.close);
  const isReference = (one) => one.id === answer.reference_accident;
  const items = close
    .toSorted((a, b) => isReference(b) - isReference(a))
    .map((one) => element("div.item", {}, accident(one, isReference(one)), mark(one)));
  if (!items.length) return text("No past accident is close.");
  return [items.slice(0, 3), items.length > 3 && more(`${items.length - 3} more`, items.slice(3))];
}

function note(model, week, record, answer) {
  const mark = (one) =>
    labelButtons(
      model,
      record,
      "Is it relevant?",
      [true, false].map((relevant) => [
        relevant ? "Relevant" : "Not relevant",
        { accident: one.id, relevant },
      ]),
    );
  return element(
    "div.item",
    {},
    text(badge(answer.prediction, GRADES[answer.prediction]), " ", record.text),
    small([day(record.date, null), energy(answer)].filter(Boolean).join(" · ")),
    said(week, record.text.replace(/\s+/g, " ")),
    labelButtons(
      model,
      record,
      "Your grade",
      Object.entries(GRADES).map(([grade, words]) => [words, { grade }]),
    ),
    answer.prediction !== "green" && more("Accidents like this note", accidents(answer, mark)),
  );
}

/** The gravest first, a few at a time. */
function notes(model, week) {
  const records = week.notes.map(({ date, text }) => ({ site: week.site, date, text }));
  const from = (start) => {
    const [place, own] = [element("div"), records.slice(start, start + NOTES_AT_ONCE)];
    load(place, async () => {
      const { predictions } = await post("match", { model: model.name, records: own });
      const rest = element("div");
      if (records.length > start + NOTES_AT_ONCE)
        rest.append(button("More notes", () => fill(rest, from(start + NOTES_AT_ONCE))));
      return [own.map((record, at) => note(model, week, record, predictions[at])), rest];
    });
    return place;
  };
  return records.length ? from(0) : null;
}

export function weekCard(model, week) {
  const title = `${week.site}, ${day(week.window_start, null)} to ${day(week.window_end)}`;
  const headline = text(badge(week.risk_level), " ", element("b", {}, week.action));
  const recurring = week.recurring.map(
    (one) => `${one.text} (on ${one.days} days since ${day(one.since, null)})`,
  );
  return card(
    title,
    headline,
    text(
      `${count(week.note_count, "note")}, with ${count(week.hazard_count, "hazard")}. `,
      week.partial && "The week is not complete. ",
      week.keywords.length > 0 && `Keywords: ${week.keywords.join(", ")}.`,
    ),
    week.site_control_share !== null && text(controls(week.site_control_share)),
    cautions(week),
    recurring.length > 0 && [element("h3", {}, "It keeps coming back"), list(recurring)],
    said(week, null),
    labelButtons(
      model,
      week.record,
      "Your level for the week",
      LEVELS.map((level) => [capital(level), { level }]),
    ),
    columns(
      element("div", {}, element("h3", {}, "Its notes"), notes(model, week)),
      element("div", {}, element("h3", {}, "Accidents that it resembles"), accidents(week)),
    ),
  );
}
