import { address, get } from "../api.js";
import { button, card, element, link, load, more, row, small, table, text } from "../dom.js";
import { SHAPES, badge, day, empty, stepOf, withModel } from "../parts.js";
import { noteUploader, uploads } from "./note-uploads.js";
import { LEVELS, weekCard } from "./week.js";

const SHOWN_WEEKS = 52;
const chance = (share) => `${(100 * share).toFixed(1)}%`;

const level = (week) => [
  badge(week?.risk_level ?? "uninspected"),
  week?.grave_count > 0 && small(` ${week.grave_count} grave`),
  week?.needs_review && small(" (check)"),
];

function forecast({ probability, past }) {
  const rows = past.map((one) => [day(one.week_start), chance(one.probability), one.accidents]);
  const header = ["Week of", "Forecast", "Accidents"];
  return rows.length ? more(chance(probability), table(header, rows)) : chance(probability);
}

function ranks(model, ranking) {
  const foreseen = ranking.sites.find((one) => one.forecast)?.forecast;
  const moved = (by) => (by ? small(` ${by > 0 ? "up" : "down"} ${Math.abs(by)}`) : null);
  const report = (query) => address("sites/report", { model: model.name, ...query });
  const rows = ranking.sites.map((one) => [
    [one.rank ?? "", moved(one.rank_change)],
    link(report({ site: one.site }), one.site, { target: "_blank" }),
    level(one.last_week),
    level(one.running_week),
    one.quiet ? `Quiet since ${day(one.last_note)}` : (one.trend ?? ""),
    ...(foreseen ? [one.forecast ? forecast(one.forecast) : ""] : []),
  ]);
  const header = ["Rank", "Site", `Week of ${day(ranking.last_week, null)}`, "Running week", "Trend"];
  if (foreseen) header.push(`Chance of an accident, week of ${day(foreseen.week_start)}`);
  return card(
    `Sites by risk, as of ${day(ranking.as_of)}`,
    ranking.outdated && element("div.caution", {}, `${ranking.outdated}.`),
    table(header, rows),
    row(
      link(report({}), "Weekly report", { target: "_blank" }),
      link(report({ format: "xlsx" }), "In Excel", { download: true }),
    ),
    ranking.closed.length > 0 && text(small(`Closed: ${ranking.closed.join(", ")}.`)),
  );
}

function heatMap(model, ranking, firstSite) {
  const every = ranking.sites.flatMap((one) => one.weeks);
  const starts = [...new Set(every.map((one) => one.window_start))].toSorted();
  const detail = element(
    "div",
    { tabindex: -1 },
    card(null, empty("Choose a week to see its notes.")),
  );
  const buttons = new Map();
  const open = (site, week) => {
    buttons.forEach((node, own) => node.setAttribute("aria-pressed", own === week));
    load(detail, async () =>
      week.note_count
        ? weekCard(model, await get("sites/week", { model: model.name, site, day: week.window_start }))
        : card(null, empty("That week has no notes, so nothing is known of it.")),
    );
  };
  const cell = (site, week) => {
    if (!week) return element("td");
    const step = stepOf(week.risk_level);
    const words = `${site}, week of ${day(week.window_start)}: ${week.risk_level}`;
    const choose = () => {
      open(site, week);
      detail.focus();
    };
    buttons.set(
      week,
      button(SHAPES[step], choose, { class: `step-${step}`, "aria-label": words, title: words }),
    );
    return element("td", {}, buttons.get(week));
  };
  const sorted = ranking.sites.toSorted((a, b) => a.site.localeCompare(b.site));
  const lines = sorted.map(({ site, weeks }) =>
    element(
      "tr",
      {},
      element("th", { scope: "row" }, site),
      starts.map((start) =>
        cell(
          site,
          weeks.find((one) => one.window_start === start),
        ),
      ),
    ),
  );
  const head = element(
    "tr",
    {},
    element("td"),
    starts.map((start) => element("th", { scope: "col" }, day(start, null))),
  );
  const noted = sorted.find((one) => one.site === firstSite)?.weeks.findLast((one) => one.note_count);
  if (noted) open(firstSite, noted);
  const map = element("div.scroll.from-the-end", {}, element("table.heat", {}, head, lines));
  const key = row([...LEVELS, "uninspected"].map((one) => badge(one)));
  const note = small("A level says how grave the week's notes are. It is no forecast.");
  return [card("Each site's weeks", map, key, note), detail];
}

export const sites = (page) =>
  withModel(
    page,
    (model) => model.operations.includes("match"),
    "site-risk model",
    (model) => {
      const shown = element("div");
      const show = () =>
        load(shown, async () => {
          const ranking = await get("sites", { model: model.name, weeks: SHOWN_WEEKS });
          return [
            ranking.sites.length
              ? [ranks(model, ranking), heatMap(model, ranking, page.query.get("site"))]
              : card(null, empty("Upload inspection notes to see each site's weeks.")),
            await uploads(model, show),
          ];
        });
      show();
      return [noteUploader(model, show), shown];
    },
  );
