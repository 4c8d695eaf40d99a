// Adding a file of notes, and removing an earlier one.
import { address, get, post } from "../api.js";
import { button, card, element, field, form, link, list, load, more } from "../dom.js";
import { row, select, table, text } from "../dom.js";
import { capital, count, day, uploader } from "../parts.js";

const NEEDED = { site: "Site", date: "Date", text: "Note" };
const NAMED_ROWS = 20;

const named = (rows) => list(rows.slice(0, NAMED_ROWS).map((one) => `Row ${one.row}: ${one.reason}`));

async function stored(model, upload, columns, result, changed, confirm = false) {
  const added = await post("notes", { model: model.name, upload: upload.id, columns, confirm });
  const again = () => load(result, () => stored(model, upload, columns, result, changed, true));
  changed();
  return card(
    null,
    added.upload &&
      element(
        "p.added",
        {},
        `${count(added.new, "new note")}, ${added.corrected} corrected and ${added.known} stored `,
        `already. They are dated ${day(added.first_day)} to ${day(added.last_day)}. `,
        added.replaced && `This file replaces upload ${added.replaced}.`,
        added.ids_ignored && "Some of its ids name other notes, so they were not used. ",
        added.resembles && `It has the texts of upload ${added.resembles}. Remove that if it is wrong.`,
      ),
    added.set_aside.length > 0 && [
      text(`Set aside: ${count(added.set_aside.length, "row")}.`),
      named(added.set_aside),
    ],
    added.questioned.length > 0 &&
      element(
        "div.caution",
        {},
        text(`Not stored yet: ${count(added.questioned.length, "row")}. Correct the file, or confirm.`),
        named(added.questioned),
        button("They are right: store them", again),
      ),
  );
}

async function ranked(model, upload, column) {
  const asked = { model: model.name, upload: upload.id };
  const { predictions } = await post("assess", { ...asked, columns: { text: column } });
  const grave = predictions.filter((one) => one.prediction === "red");
  const flagged = predictions.filter((one) => one.needs_review);
  const byEnergy = [...Map.groupBy(grave, (one) => one.energy ?? "not known")]
    .map(([energy, own]) => [capital(energy), own.length])
    .toSorted((a, b) => b[1] - a[1]);
  return card(
    "Notes without a site or date",
    text(
      `${count(predictions.length, "note")}: ${grave.length} grave, ${flagged.length} to review. `,
      link(address("register", { ...asked, text: column }), "Download them, gravest first", {
        download: true,
      }),
    ),
    grave.length > 0 && table(["Energy", "Grave notes"], byEnergy),
  );
}

/** Asks which column is which, unless their names tell. */
function fromUpload(model, upload, result, changed) {
  const names = upload.columns.map((one) => one.name);
  const find = (name) => names.find((one) => one.toLowerCase() === name);
  if (Object.keys(NEEDED).every(find)) return stored(model, upload, {}, result, changed);
  const choices = Object.keys(NEEDED).map((name) => [
    name,
    name === "text"
      ? select([["", "Choose…"], ...names], { required: true }, find(name))
      : select([["", "None: rank the notes"], ...names], {}, find(name)),
  ]);
  const columns = () => Object.fromEntries(choices.map(([name, one]) => [name, one.value]));
  const read = (own) =>
    own.site && own.date
      ? stored(model, upload, own, result, changed)
      : ranked(model, upload, own.text);
  const submit = () => load(result, () => read(columns()), { waiting: "Reading the notes…" });
  return card(
    "Which column is which?",
    form(
      submit,
      row(choices.map(([name, one]) => field(capital(NEEDED[name]), one))),
      element("button.main", {}, "Read the notes"),
    ),
  );
}

export function noteUploader(model, changed) {
  const result = element("div");
  const hint = "Each row is a note, with its site and date. Notes that are stored count once.";
  const read = (upload) => fromUpload(model, upload, result, changed);
  return [card(null, uploader("Inspection notes", hint, result, read)), result];
}

export async function uploads(model, changed) {
  const found = await get("notes", { model: model.name, count: 20 });
  const outcome = element("div");
  const remove = (one) =>
    confirm(`Remove ${one.name}? Its notes go, unless another upload holds them.`) &&
    load(outcome, async () => {
      await post("notes/remove", { model: model.name, upload: one.id });
      changed();
    });
  const rows = found.uploads.map((one) => [
    one.id,
    one.name,
    one.notes,
    `${one.who}, ${day(one.at)}`,
    button("Remove", () => remove(one), { "aria-label": `Remove upload ${one.id}` }),
  ]);
  const header = ["Upload", "File", "Notes", "Added by", ""];
  return rows.length > 0 && card(null, more("The latest uploads", table(header, rows), outcome));
}
