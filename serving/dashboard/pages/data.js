import { get, poll, request } from "../api.js";
import {
  button,
  card,
  element,
  failure,
  field,
  fill,
  form,
  link,
  load,
  row,
  select,
  small,
  text,
} from "../dom.js";
import { count, empty, uploader } from "../parts.js";
import { isOpen, jobLine } from "../progress.js";

// For each kind: its question, its page, and the words for each role that it needs.
const KINDS = {
  severity: [
    "How severe would an accident be?",
    "severity",
    { target: "The column that says how severe it was" },
    { hasLevels: true },
  ],
  "severity-graph": [
    "The same, in the light of similar projects",
    "severity",
    {
      target: "The column that says how severe it was",
      link: "The column that similar projects share",
    },
    { hasLevels: true },
  ],
  "accident-type": [
    "What type of accident does a text describe?",
    "type",
    { target: "The column with the type", text: "The column with the narrative" },
  ],
  "site-risk": [
    "Which site needs a visit?",
    "sites",
    { text: "The column with the accident's report" },
  ],
};
const MOST_LEVELS = 6;
const tick = (words, input, ...rest) =>
  element("label.tick", {}, input, element("span", {}, words, rest));
const checkbox = () => element("input", { type: "checkbox" });

/** Lets the user put a column's values in order. Until they say it is right, the names decide. */
function levelOrder(column) {
  const [values, lines, isRight] = [[...column.values], element("ol.order"), checkbox()];
  const raise = (at) => {
    values.splice(at - 1, 0, ...values.splice(at, 1));
    isRight.checked = true;
    draw();
    lines.querySelectorAll("button")[Math.max(at - 2, 0)].focus();
  };
  const draw = () =>
    fill(
      lines,
      values.map((value, at) =>
        element(
          "li",
          {},
          value,
          " ",
          at > 0 && button("Move up", () => raise(at), { "aria-label": `Move ${value} up` }),
        ),
      ),
    );
  draw();
  const node = element(
    "fieldset",
    {},
    element("legend", {}, "Its levels, mildest first"),
    lines,
    tick("Use this order", isRight, small("Otherwise it goes by their names, where those tell.")),
  );
  return { node, read: () => (isRight.checked ? values : []) };
}

function roleFields(kind, upload) {
  const names = upload.columns.map((one) => one.name);
  const selects = Object.keys(KINDS[kind][2]).map((role) => [
    role,
    select([["", "Choose…"], ...names], { required: true }),
  ]);
  const nodes = selects.map(([role, one]) => field(KINDS[kind][2][role], one));
  const roles = () =>
    Object.fromEntries(
      selects.map(([role, one]) => [role, role === "link" ? [one.value] : one.value]),
    );
  if (!KINDS[kind][3]?.hasLevels) return { nodes, read: roles };

  const [[, target]] = selects;
  const place = element("div");
  let order;
  target.addEventListener("change", () => {
    const column = upload.columns.find((one) => one.name === target.value);
    ticks.forEach((node, at) => (node.hidden = upload.columns[at] === column));
    order =
      column && column.different > 1 && column.different <= MOST_LEVELS ? levelOrder(column) : null;
    fill(
      place,
      order?.node ??
        (column &&
          failure(
            `It has ${count(column.different, "different value")}. A severity needs 2 to ${MOST_LEVELS}.`,
          )),
    );
  });
  const boxes = upload.columns.map((one) => [one, checkbox()]);
  const ticks = boxes.map(([one, box]) =>
    tick(one.name, box, small(one.values.slice(0, 3).join(", ").slice(0, 60))),
  );
  const hint = text(
    "Tick whatever is known only after an accident, such as the injury. Columns that plainly give the answer away are left out by themselves.",
  );
  const ignore = () =>
    boxes.filter(([one, box]) => box.checked && one.name !== target.value).map(([one]) => one.name);
  return {
    nodes: [
      nodes,
      place,
      element(
        "fieldset",
        {},
        element("legend", {}, "Columns to leave out"),
        hint,
        element("div.fields", {}, ticks),
      ),
    ],
    read: () => ({ ...roles(), ignore: ignore(), levels: order?.read() ?? [] }),
  };
}

function watch(job, page, signal) {
  const place = element("div", { "aria-live": "polite" });
  poll(signal, async () => {
    await load(
      place,
      async () => {
        job = (await get("jobs")).jobs.find((one) => one.id === job.id);
        const use =
          job.outcome === "promoted" &&
          link(`#${page}?${new URLSearchParams({ model: job.model })}`, "Use it");
        return [
          jobLine(job, true),
          isOpen(job) && small("You may leave this page. It goes on."),
          row(use, link("#models", "See it among the models")),
        ];
      },
      { waiting: null, retry: false },
    );
    return isOpen(job);
  });
  return place;
}

function trainingForm(upload, signal) {
  const kind = select(Object.entries(KINDS).map(([name, [words]]) => [name, words]));
  const suggested = upload.name
    .replace(/\.\w+$/, "")
    .replace(/[^A-Za-z0-9]+/g, "-")
    .replace(/^[^A-Za-z]+|-$/g, "");
  const name = element("input", {
    required: true,
    value: suggested,
    pattern: "[A-Za-z][A-Za-z0-9_\\-]{0,63}",
  });
  const [place, result, replace] = [element("div"), element("div"), checkbox()];
  let roles;
  const draw = () => fill(place, (roles = roleFields(kind.value, upload)).nodes);
  kind.addEventListener("change", draw);
  draw();
  const submit = () =>
    load(
      result,
      async () => {
        const job = await request(name.value, "train", {
          upload: upload.id,
          kind: kind.value,
          data: roles.read(),
          replace: replace.checked,
        });
        return watch(job, KINDS[kind.value][1], signal);
      },
      { waiting: "Starting…", retry: false },
    );
  return card(
    `${upload.name}: ${count(upload.rows, "row")}`,
    form(
      submit,
      field("What should the model answer?", kind),
      place,
      field("A name for the model", name, "Letters, digits and hyphens"),
      tick("If a model has this name, replace its data", replace),
      element("button.main", {}, "Train"),
    ),
    result,
  );
}

export function data({ signal }) {
  const result = element(
    "div",
    {},
    card(null, empty("Upload your accident records to train a model on them.")),
  );
  const hint = "Excel or CSV, with a row for each accident. Several hundred give a useful model.";
  return [
    card(
      null,
      uploader("Accident table", hint, result, (upload) => trainingForm(upload, signal)),
    ),
    result,
  ];
}
