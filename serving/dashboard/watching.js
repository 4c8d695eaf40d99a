import { element, list, small, text } from "./dom.js";
import { bar, count, day } from "./parts.js";

const percent = (share) => `${Math.round(share * 100)}%`;

export const hasDrifted = (drift) => Boolean(drift?.columns.some((one) => one.drifted));

export function driftLines(drift) {
  if (!drift?.columns.length) return text("It has answered too few records to tell.");
  const records = `${count(drift.rows, "record")} since ${day(drift.from)}`;
  if (!hasDrifted(drift)) return text(`Yes, judging by ${records}.`);
  const line = ({ column, changes }) =>
    `${column}: ` +
    changes
      .map((one) => `“${one.of}” went from ${percent(one.trained)} to ${percent(one.served)}`)
      .join(", ");
  return [
    text(`No: ${records} differ from it, so trust its answers less.`),
    list(drift.columns.filter((one) => one.drifted).map(line)),
  ];
}

export function shadowLines({ answers, same, refused, labels, ...agreed }) {
  const counted = count(labels, "new label");
  return [
    text("It runs unseen beside the version in use."),
    answers > 0 && bar(`The same answer, of ${count(answers, "answer")}`, same / answers),
    refused > 0 && text(`It could not answer ${count(refused, "record")}.`),
    labels > 0 && [
      bar(`It agreed with experts, of ${counted}`, agreed.candidate_agreed / labels),
      bar("The version in use agreed with them", agreed.champion_agreed / labels),
    ],
  ];
}

export const withdrawnLine = ({ withdrawn_in_champion: held }) =>
  held > 0 &&
  element(
    "div.caution",
    {},
    `The version in use still holds ${count(held, "withdrawn label")}, until another replaces it.`,
  );

export const liveAccuracy = (live) =>
  live && [
    bar(`On ${count(live.labels, "answer")} drawn at random`, live.value),
    small(`Likely ${percent(live.low)} to ${percent(live.high)}.`),
  ];

export const setAside = ({ labels_set_aside: parts }) =>
  parts.length > 0 && [
    text("Set aside, and not learned from:"),
    list(parts.map((one) => `${count(one.labels, "label")}. ${one.reason}`)),
  ];
