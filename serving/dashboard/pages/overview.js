import { get, poll } from "../api.js";
import { card, element, link, load, small, text } from "../dom.js";
import { badge, bar, columns, count, day, empty } from "../parts.js";
import { isOpen, jobLine } from "../progress.js";
import { hasDrifted } from "../watching.js";
import { controls } from "./week.js";

function siteLine(ranking, one) {
  const query = new URLSearchParams({ model: ranking.model, site: one.site });
  const name = link(`#sites?${query}`, one.site);
  if (one.quiet) {
    const last = text(`Its last note is from ${day(one.last_note)}.`);
    return element("div.site", {}, element("h3", {}, name, badge("uninspected")), last);
  }
  const week = [one.running_week, one.last_week].find((own) => own?.risk_score === one.score);
  return element(
    "div.site",
    {},
    element("h3", {}, name, badge(week.risk_level)),
    bar(count(week.hazard_count, "hazard"), one.score, one.score.toFixed(2)),
    text(
      week.action,
      small(week === one.running_week ? " In the running week." : " In the last full week."),
      week.needs_review && small(" An expert should check it."),
      ranking.unvalidated && small(" The model is unvalidated."),
    ),
    one.control_share !== null && text(small(controls(one.control_share))),
    week.gravest_note && small(`“${week.gravest_note}”`),
  );
}

async function sitesByRisk(served) {
  const watching = served.filter((model) => model.operations.includes("match"));
  const found = await Promise.all(watching.map((model) => get("sites", { model: model.name })));
  const shown = found.filter((ranking) => ranking.sites.length);
  if (!shown.length)
    return empty("No inspection notes are stored yet.", link("#sites", "Upload notes"));
  return shown.map((ranking) => [
    text(`The running week starts on ${day(ranking.running_week)}.`),
    ranking.sites.map((one) => siteLine(ranking, one)),
  ]);
}

function waiting(models) {
  const some = models.filter((model) => model.to_review);
  if (!some.length) return empty("Nothing waits for review.");
  return some.map(({ name, to_review }) =>
    text(
      link(`#review?${new URLSearchParams({ model: name })}`, count(to_review, "answer")),
      ` of ${name}`,
    ),
  );
}

function states(models, served, jobs) {
  if (!models.length)
    return empty("There are no models yet.", link("#data", "Train one from your accident records"));
  return models.map((model) => {
    const isUnvalidated = served.find((one) => one.name === model.name)?.validated === false;
    const approval = model.versions.some((one) => one.state === "awaiting approval");
    return element(
      "div.site",
      {},
      element("h3", {}, link("#models", model.name)),
      text(
        model.champion ? `Version ${model.champion} is in use. ` : "Not in use yet. ",
        isUnvalidated && "It is unvalidated. ",
        model.outdated && `${model.outdated}. `,
        hasDrifted(model.drift) && "What it is asked has drifted from its training data. ",
        model.withdrawn_in_champion > 0 && "It still holds withdrawn labels. ",
        approval && "A newer one waits for approval.",
      ),
      jobs.filter((job) => job.model === model.name && isOpen(job)).map((job) => jobLine(job)),
    );
  });
}

export function overview({ signal }) {
  const body = element("div", {}, element("p.waiting", { role: "status" }, "Loading…"));
  let isBusy = true;
  const make = async () => {
    const [{ models }, served, { jobs }] = await Promise.all(
      ["status", "models", "jobs"].map((one) => get(one)),
    );
    isBusy = jobs.some(isOpen);
    const side = [
      card("Waiting for review", waiting(models)),
      card("Models", states(models, served.models, jobs)),
    ];
    return columns(
      card("Sites by risk", await sitesByRisk(served.models)),
      element("div", {}, side),
    );
  };
  // Twice more after the last job, while the service loads what it made.
  let spare = 0;
  poll(
    signal,
    async () => {
      await load(body, make, { waiting: null });
      spare = isBusy ? 2 : spare - 1;
      return spare >= 0;
    },
    2000,
  );
  return body;
}
