import { address, get, post } from "../api.js";
import { button, card, element, field, fill, form, link, load } from "../dom.js";
import { row, select, small, table, text } from "../dom.js";
import { SHAPES, badge, capital, count, day, empty, stepOf, uploader, withModel } from "../parts.js";
import { LEVELS, weekCard } from "./week.js";

const SHOWN_WEEKS = 52;
const NEEDED = { site: "Site", date: "Date", text: "Note" };

function heatMap(model, windows, firstSite) {
  if (!windows.length)
    return card(null, empty("Upload inspection notes to see each site's weeks."));
  const starts = [...new Set(windows.map((one) => one.window_start))]
    .toSorted()
    .slice(-SHOWN_WEEKS);
  const bySite = Map.groupBy(windows, (one) => one.site);
  const detail = element(
    "div",
    { tabindex: -1 },
    card(null, empty("Choose a week to see its notes.")),
  );
  const buttons = new Map();
  const open = (week) => {
    buttons.forEach((node, own) => node.setAttribute("aria-pressed", own === week));
    fill(detail, weekCard(model, week));
  };
  const cell = (week) => {
    if (!week) return element("td");
    const [step, words] = [
      stepOf(week.risk_level),
      `${week.site}, week of ${day(week.window_start)}: ${week.risk_level}`,
    ];
    const choose = () => {
      open(week);
      detail.focus();
    };
    buttons.set(
      week,
      button(SHAPES[step], choose, { class: `step-${step}`, "aria-label": words, title: words }),
    );
    return element("td", {}, buttons.get(week));
  };
  const sorted = [...bySite].toSorted(([a], [b]) => a.localeCompare(b));
  const lines = sorted.map(([site, weeks]) =>
    element(
      "tr",
      {},
      element("th", { scope: "row" }, site),
      starts.map((start) => cell(weeks.find((one) => one.window_start === start))),
    ),
  );
  const head = element(
    "tr",
    {},
    element("td"),
    starts.map((start) => element("th", { scope: "col" }, day(start, null))),
  );
  if (bySite.has(firstSite)) open(bySite.get(firstSite).at(-1));
  const map = element("div.scroll.from-the-end", {}, element("table.heat", {}, head, lines));
  const key = row([...LEVELS, "uninspected"].map((level) => badge(level)));
  return [
    card(
      `Each site's weeks, to ${day(starts.at(-1))}`,
      map,
      key,
      small("A level says how grave the week's notes are. It is no forecast."),
    ),
    detail,
  ];
}

async function answered(model, upload, columns) {
  const { predictions } = await post("explain", { model: model.name, upload: upload.id, columns });
  const windows = predictions.map((one) => {
    const notes = one.explanation.notes.map((note) => note.text.replace(/\s+/g, " "));
    return { ...one, record: { site: one.site, date: one.window_start, text: notes.join("\n") } };
  });
  return heatMap(model, windows);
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
function fromUpload(model, upload, result) {
  const names = upload.columns.map((one) => one.name);
  const find = (name) => names.find((one) => one.toLowerCase() === name);
  if (Object.keys(NEEDED).every(find)) return answered(model, upload, {});
  const choices = Object.keys(NEEDED).map((name) => [
    name,
    name === "text"
      ? select([["", "Choose…"], ...names], { required: true }, find(name))
      : select([["", "None: rank the notes"], ...names], {}, find(name)),
  ]);
  const columns = () => Object.fromEntries(choices.map(([name, one]) => [name, one.value]));
  const read = (own) =>
    own.site && own.date ? answered(model, upload, own) : ranked(model, upload, own.text);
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

export const sites = (page) =>
  withModel(
    page,
    (model) => model.operations.includes("match"),
    "site-risk model",
    (model) => {
      const result = element("div");
      load(result, async () => {
        const { windows } = await get("windows", { model: model.name, each_site: SHOWN_WEEKS });
        return heatMap(model, windows, page.query.get("site"));
      });
      const hint = "Each row is a note, with its site and date. Include all of a week's notes.";
      return [
        card(
          null,
          uploader("Inspection notes", hint, result, (upload) => fromUpload(model, upload, result)),
        ),
        result,
      ];
    },
  );
