import { address, ask, post } from "../api.js";
import { card, element, field, form, link, load, select, small, table, text } from "../dom.js";
import { recordFields } from "../fields.js";
import {
  SHAPES,
  badge,
  bar,
  capital,
  cautions,
  chances,
  columns,
  corrections,
  count,
  percent,
  placeholder,
  plain,
  uploader,
  withModel,
} from "../parts.js";

const LIKELIHOODS = ["rare", "unlikely", "possible", "likely", "almost certain"];
const STEP_OF_PRIORITY = { 1: 4, 2: 2, 3: 1 };
const SHOWN_HAZARDS = 15;
const urgency = ({ priority, action }) => badge("", capital(action), STEP_OF_PRIORITY[priority]);

function reasons({ prediction, explanation }) {
  const factors = explanation.factors
    .slice(0, 6)
    .filter((one) => Math.abs(one.contribution) >= 0.005);
  const top = Math.max(...factors.map((one) => Math.abs(one.contribution)));
  return [
    element("h3", {}, `Why “${prediction}”`),
    small(
      `A typical case has ${percent(explanation.typical_probability)}. These raise or lower that, in points. They go with the outcome, and need not cause it.`,
    ),
    factors.map(({ field: name, value, contribution, source }) => {
      const words = `${source === "neighbourhood" ? "Other accidents with this " : ""}${plain(name)}: ${value ?? "not known"}`;
      const points = Math.round(100 * Math.abs(contribution));
      return bar(
        words,
        Math.abs(contribution) / top,
        `${contribution > 0 ? "+" : "−"}${points}`,
        contribution > 0 ? "plain" : "faint",
      );
    }),
  ];
}

function matrix({ severities, priorities }, placed) {
  const lines = priorities.map((cells, at) =>
    element(
      "tr",
      {},
      element(
        "th",
        { scope: "row" },
        at === 0 ? "Rarest" : at === priorities.length - 1 ? "Likeliest" : at + 1,
      ),
      cells.map((priority, column) => {
        const isHere = at + 1 === placed.likelihood_level && column + 1 === placed.severity_level;
        const step = STEP_OF_PRIORITY[priority];
        return element(
          `td.step-${step}`,
          { "aria-current": isHere && "true", title: `Priority ${priority}` },
          isHere ? "Here" : SHAPES[step],
        );
      }),
    ),
  );
  const foot = element(
    "tr",
    {},
    element("td"),
    severities.map((one) => element("th", { scope: "col" }, capital(one))),
  );
  return element(
    "table.matrix",
    {},
    element("caption", {}, "Likelihood upwards, severity across"),
    lines.toReversed(),
    foot,
  );
}

async function assessment(model, record, judgement, likelihood) {
  const answer = await ask("explain", model, record, { log: false });
  const options = { judgement: "your judgement", likelihood: "your likelihood" };
  const own = { [options.judgement]: judgement, [options.likelihood]: likelihood };
  const placed =
    model.details.matrix && (await ask("assess", model, { ...record, ...own }, { options }));
  return [
    card(
      `Most likely: ${answer.prediction}`,
      chances(
        model.label_schema.enum.map((name) => [name, answer.probabilities[name]]),
        answer.prediction,
      ),
      cautions(answer),
      small("This is how bad an accident would be, not whether one will happen."),
      reasons(answer),
      corrections(model, record, answer),
    ),
    placed &&
      card(
        "In the risk matrix",
        text(
          urgency(placed),
          ` Severity${judgement ? ", with your judgement" : ""}: ${placed.fused_severity}.`,
        ),
        matrix(model.details.matrix, placed),
      ),
  ];
}

async function register(model, upload) {
  const { predictions } = await post("assess", { model: model.name, upload: upload.id });
  const rows = predictions
    .map((one, at) => ({ ...one, at }))
    .toSorted((a, b) => a.rank - b.rank)
    .slice(0, SHOWN_HAZARDS)
    .map((one) => [
      one.rank,
      `Hazard ${one.at + 1}`,
      one.action ? urgency(one) : "",
      one.fused_severity,
      one.needs_review ? "Yes" : "No",
    ]);
  return [
    text(
      `${count(predictions.length, "hazard")}, most urgent first. `,
      link(address("register", { model: model.name, upload: upload.id }), "Download the register", {
        download: true,
      }),
    ),
    table(["Rank", "In your list", "Action", "Severity", "Needs review"], rows),
  ];
}

export const severity = (page) =>
  withModel(
    page,
    (model) => model.operations.includes("assess") && !model.operations.includes("match"),
    "severity model",
    (model) => {
      const [fields, read] = recordFields(model);
      const [result, listed] = [
        placeholder("Describe the work, and the answer appears here."),
        element("div"),
      ];
      const judgement = select([["", "None"], "low", "medium", "high", "very high"]);
      const likelihood = select(LIKELIHOODS, {}, "possible");
      const submit = () =>
        load(result, () => assessment(model, read(), judgement.value, likelihood.value), {
          waiting: "Working it out…",
        });
      const own = [
        element("h3", {}, "Your own view"),
        element(
          "div.fields",
          {},
          field("How severe would it be?", judgement),
          field("How likely is it?", likelihood),
        ),
      ];
      const needed = `It needs the columns ${model.record_schema.fields.map((one) => one.name).join(", ")}, and likelihood or judgement.`;
      return [
        columns(
          card(
            "The work",
            form(
              submit,
              element("div.fields", {}, fields),
              model.details.matrix && own,
              element("button.main", {}, "Assess"),
            ),
          ),
          result,
        ),
        card(
          "A list of hazards",
          model.details.matrix
            ? [uploader("Hazard list", needed, listed, (upload) => register(model, upload)), listed]
            : text(
                "A risk register needs the order of the levels. Train the model again, and give it.",
              ),
        ),
      ];
    },
  );
