import { ask, get, post } from "../api.js";
import { button, card, element, fill, list, load, more, row, small, text } from "../dom.js";
import { ratingFields, slider } from "../fields.js";
import {
  badge,
  bar,
  capital,
  cautions,
  columns,
  count,
  plain,
  teacher,
  withModel,
} from "../parts.js";
import { scoreBars } from "../progress.js";

const two = (number) => number.toFixed(2);

function answerParts(answer) {
  const changes = answer.explanation.improvements.map((one, at) => [
    at ? "Then " : "",
    element("b", {}, plain(one.field)),
    ` to “${one.to}”: the risk falls to ${two(one.risk)}`,
  ]);
  return [
    bar("Likelihood", answer.likelihood, two(answer.likelihood)),
    bar("Severity", answer.severity, two(answer.severity)),
    small(
      `Experts would likely put the risk between ${two(answer.risk_low)} and ${two(answer.risk_high)}.`,
    ),
    cautions(answer),
    element("h3", {}, "Before and after the barriers"),
    bar("Initial risk (site and hazards)", answer.initial_risk, two(answer.initial_risk), "faint"),
    bar(
      "Barriers' effect",
      answer.mitigation_effectiveness,
      two(answer.mitigation_effectiveness),
      "faint",
    ),
    bar("Risk with no barriers", answer.risk_without_barriers, two(answer.risk_without_barriers)),
    bar("Residual risk", answer.risk, two(answer.risk)),
    element("h3", {}, "What would help most"),
    changes.length ? list(changes) : text("Every factor is at its safest."),
  ];
}

function weightMap(names, weights) {
  const top = Math.max(...weights.flat());
  const lines = weights.map((own, at) =>
    element(
      "tr",
      {},
      element("th", { scope: "row" }, names[at] ?? `Unit ${at + 1}`),
      own.map((weight) =>
        element(
          "td",
          { style: { "--share": 0.75 * Math.sqrt(weight / top) } },
          weight ? weight.toFixed(1) : "",
        ),
      ),
    ),
  );
  return element("div.scroll", { tabindex: 0 }, element("table.weights", {}, lines));
}

async function statistics(model) {
  const own = (await get("status")).models.find((one) => one.name === model.name);
  const agreed = own.agreement.reduce((sum, week) => sum + week.agreed, 0);
  const { factors, weights } = model.details;
  return [
    text(
      `It has learned from ${count(model.trained_on.ratings, "rated scenario")}. Experts have given ${count(own.labels, "label")} here, and agreed in ${agreed}.`,
    ),
    scoreBars(own.versions.find((one) => one.version === model.version).scores),
    more(
      "The network's weights",
      text(
        "Darker means stronger. Each row feeds the units of the next layer. Barriers have their own.",
      ),
      weightMap(
        factors.map((one) => plain(one.name)),
        weights.w1,
      ),
      weightMap([], weights.w2),
      weightMap([], weights.w3),
      weightMap(["Initial risk", "Lack of barriers"], weights.w4),
    ),
  ];
}

export const fall = (page) =>
  withModel(
    page,
    (model) => model.kind === "fall-risk",
    "fall-risk model",
    (model) => {
      const { factors } = model.details;
      const [headline, panel, figures, problem] = [
        element("div.headline", { role: "status" }),
        element("div"),
        element("div"),
        element("div"),
      ];
      const rating = ratingFields();
      const [outcome, send] = teacher(model);
      const sliders = factors.map((one) => slider(plain(one.name), one.terms, update));
      let shown;

      function update() {
        const record = Object.fromEntries(factors.map((one, at) => [one.name, sliders[at].get()]));
        const turn = (headline.turn = Symbol());
        shown = null;
        fill(outcome);
        load(
          panel,
          async () => {
            const answer = await ask("explain", model, record, { log: false }).catch((error) => {
              fill(headline, "No answer");
              throw error;
            });
            if (headline.turn === turn) {
              shown = { record, answer };
              fill(
                headline,
                badge(answer.risk_level, `${capital(answer.risk_level)} risk`),
                element("b", {}, two(answer.risk)),
              );
              rating.set(answer);
            }
            return answerParts(answer);
          },
          { waiting: null },
        );
      }

      function show(valueOf) {
        factors.forEach((one, at) => sliders[at].set(valueOf(one)));
        update();
      }

      const firstHazard = factors.find((one) => one.role === "hazard");
      const informative = () =>
        load(
          problem,
          async () => {
            const options = { count: 8, seed: Math.floor(Math.random() * 1e6) };
            const { predictions } = await post("suggest", { model: model.name, options });
            const { record } = predictions[options.seed % predictions.length];
            show((one) => record[one.name]);
          },
          { waiting: null },
        );
      const random = () =>
        show((one) => (one.role === "hazard" && Math.random() < 0.6 ? 0 : Math.random()));
      // Agreement sends the figures on the screen, in case a newer version has come since.
      const agree = () =>
        shown &&
        send(
          shown.record,
          { likelihood: shown.answer.likelihood, severity: shown.answer.severity },
          shown.answer,
          "you agree",
        );
      const correct = () =>
        shown && send(shown.record, rating.get(), shown.answer, "your correction");
      const groups = [...new Set(factors.map((one) => one.group))].map((group) =>
        element(
          "fieldset.card",
          {},
          element("legend", {}, capital(group)),
          sliders.filter((_, at) => factors[at].group === group).map((one) => one.node),
        ),
      );

      show((one) => (one.role === "hazard" && one !== firstHazard ? 0 : 0.5));
      load(figures, () => statistics(model));
      return [
        row(
          button("A random scenario", random),
          button("The most useful one to rate", informative),
        ),
        problem,
        headline,
        columns(
          element("div.groups", {}, groups),
          element(
            "div.beside",
            {},
            card("The model's answer", panel),
            card(
              "Your label",
              button("I agree", agree, { class: "main" }),
              more("Correct it", rating.nodes, button("Save my correction", correct)),
              outcome,
            ),
          ),
        ),
        card("Statistics", figures),
      ];
    },
  );
