import { get, poll } from "../api.js";
import { card, element, link, load, small, text } from "../dom.js";
import { badge, bar, columns, count, day, empty } from "../parts.js";
import { isOpen, jobLine } from "../progress.js";
import { hasDrifted } from "../watching.js";
import { controls } from "./week.js";

async function sitesByRisk(served) {
  const watching = served.filter((model) => model.operations.includes("match"));
  const found = await Promise.all(watching.map((model) => get("windows", { model: model.name })));
  const weeks = found.flatMap(({ windows }, at) =>
    windows.map((one) => ({ ...one, model: watching[at].name })),
  );
  if (!weeks.length)
    return empty("No inspection notes have been read yet.", link("#sites", "Upload notes"));
  // A site whose notes stop before the others' is unknown this week, whatever it once scored.
  const latest = weeks
    .map((one) => one.window_start)
    .toSorted()
    .at(-1);
  const score = (one) => (one.window_end >= latest ? (one.risk_score ?? -1) : -2);
  const lines = weeks
    .toSorted((a, b) => score(b) - score(a))
    .map((one) => {
      const name = link(
        `#sites?${new URLSearchParams({ model: one.model, site: one.site })}`,
        one.site,
      );
      if (score(one) < 0) {
        const last = one.note_count
          ? `Its last notes are from the week of ${day(one.window_start)}.`
          : one.action;
        return element("div.site", {}, element("h3", {}, name, badge("uninspected")), text(last));
      }
      return element(
        "div.site",
        {},
        element("h3", {}, name, badge(one.risk_level)),
        bar(count(one.hazard_count, "hazard"), one.risk_score, one.risk_score.toFixed(2)),
        text(
          one.action,
          one.needs_review && small(" An expert should check this week."),
          one.partial && small(" The week is not complete."),
          one.unvalidated && small(" The model is unvalidated."),
        ),
        controls(one) && text(small(controls(one))),
        one.driving_notes[0] && small(`“${one.driving_notes[0].text}”`),
      );
    });
  return [text(`The latest week with notes starts on ${day(latest)}.`), lines];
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
        model.withdrawn_in_champion > 0 && "It still holds withdrawn verdicts. ",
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
