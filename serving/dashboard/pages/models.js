import { address, get, poll, request } from "../api.js";
import {
  button,
  card,
  element,
  failure,
  fill,
  link,
  list,
  load,
  more,
  row,
  small,
  text,
} from "../dom.js";
import { bar, columns, count, day, empty } from "../parts.js";
import { isOpen, jobLine, scoreBars } from "../progress.js";
import { driftLines, liveAccuracy, setAside, shadowLines, withdrawnLine } from "../watching.js";

const STATES = {
  champion: "in use",
  "earlier champion": "was in use",
  rejected: "did not pass the checks",
  "awaiting approval": "waits for approval",
  declined: "was declined",
  superseded: "was passed over",
  "rolled back": "was withdrawn",
  "not judged": "is not checked yet",
};

function lineage({ data_hash, label_count, parent_version, commit }) {
  const parts = [
    `data ${data_hash.slice(0, 8)}`,
    count(label_count, "label"),
    parent_version && `version ${parent_version}`,
    commit && `commit ${commit.slice(0, 8)}`,
  ];
  return small(`Made from ${parts.filter(Boolean).join(", ")}.`);
}

function actions(model, version, act) {
  const number = version.version;
  // The job is refused if another version has come into use since this was drawn.
  const seen = { version: number, champion: model.champion };
  if (version.state === "awaiting approval")
    return [
      button("Approve", () => act("promote", seen), { class: "main" }),
      button("Decline", () => act("decline", seen)),
    ];
  if (version.state === "champion") {
    const hasEarlier = model.versions.some((one) => one.state === "earlier champion");
    return (
      hasEarlier &&
      button(
        "Roll back",
        () =>
          confirm(`Stop using version ${number}, and go back to the one before?`) &&
          act("rollback", seen),
      )
    );
  }
  const force = !["earlier champion", "rolled back"].includes(version.state);
  const warning = force
    ? `Version ${number} ${STATES[version.state]}. Use it all the same?`
    : `Use version ${number}?`;
  return button("Use this version", () => confirm(warning) && act("promote", { ...seen, force }));
}

function versionParts(model, version, act) {
  const decisions = model.decisions.filter((one) => one.version === version.version);
  const links = [
    link(address("report", { model: model.name, version: version.version }), "Full report", {
      target: "_blank",
    }),
    link(version.mlflow_page, "MLflow run", {
      target: "_blank",
      rel: "noreferrer",
      title: "On one machine, while `siterisk mlflow` runs",
    }),
  ];
  return [
    scoreBars(version.scores),
    model.shadow?.version === version.version && shadowLines(model.shadow),
    more(
      "The checks and decisions",
      decisions.map((one) => [
        small(`${day(one.at)}, ${one.who}: ${one.action}`),
        list(one.reasons),
      ]),
    ),
    lineage(version.lineage),
    row(links, actions(model, version, act)),
  ];
}

function modelCard(model, act) {
  const title = (version) =>
    `Version ${version.version} ${version.state === "champion" ? "is " : ""}${STATES[version.state]}`;
  const isShown = (version) => ["champion", "awaiting approval"].includes(version.state);
  const versions = model.versions.toReversed();
  const weeks = model.agreement
    .slice(-8)
    .map((one) =>
      bar(`From ${day(one.week, null)}, ${count(one.labels, "label")}`, one.agreed / one.labels),
    );
  return columns(
    element(
      "div",
      {},
      withdrawnLine(model),
      versions.length ? null : text("It has no version yet."),
      versions
        .filter(isShown)
        .map((one) =>
          element("div.item", {}, element("h3", {}, title(one)), versionParts(model, one, act)),
        ),
      versions
        .filter((one) => !isShown(one))
        .map((one) => more(title(one), versionParts(model, one, act))),
    ),
    element(
      "div",
      {},
      element("h3", {}, "Is today like its training data?"),
      driftLines(model.drift),
      element("h3", {}, "How often experts agreed"),
      liveAccuracy(model.live_accuracy),
      weeks.length ? weeks : text("No expert has given a label yet."),
      text(
        `${count(model.labels_waiting, "new label")}. It learns again at ${model.policy.retrain_after}.`,
      ),
      setAside(model),
      model.champion
        ? button("Learn from the labels now", () => act("retrain"))
        : button("Train it", () => act("train")),
    ),
  );
}

export async function models({ signal }) {
  const cards = (await get("status")).models.map((model) => {
    const [jobs, problem, body] = [
      element("div", { "aria-live": "polite" }),
      element("div"),
      element("div"),
    ];
    const act = (action, rest) =>
      load(problem, async () => void (await request(model.name, action, rest)), {
        waiting: "Asking…",
      });
    fill(body, modelCard(model, act));
    return { name: model.name, jobs, body, act, node: card(model.name, jobs, problem, body) };
  });
  if (!cards.length)
    return empty("There are no models yet.", link("#data", "Train one from your accident records"));
  const trouble = element("div");

  // Only what has changed is drawn again, so that open sections and the focus stay.
  async function refresh() {
    const { jobs } = await get("jobs");
    for (const one of cards) {
      const own = jobs.filter((job) => job.model === one.name);
      const ended = own.filter((job) => !isOpen(job));
      const shown = [...own.filter(isOpen), ...ended.slice(0, 1)];
      if (one.ended !== ended[0]?.id) {
        const model = (await get("status")).models.find(({ name }) => name === one.name);
        fill(one.body, modelCard(model, one.act));
      }
      if (one.shown !== JSON.stringify(shown))
        fill(
          one.jobs,
          shown.map((job) => jobLine(job)),
        );
      [one.ended, one.shown] = [ended[0]?.id, JSON.stringify(shown)];
    }
  }

  await refresh();
  poll(signal, () =>
    refresh().then(
      () => fill(trouble),
      (error) => fill(trouble, failure(error.message)),
    ),
  );
  return [trouble, cards.map((one) => one.node)];
}
