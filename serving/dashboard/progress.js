// Scores and jobs, in plain words.
import { element, failure, list, small, text } from "./dom.js";
import { bar, capital, percent, plain } from "./parts.js";

// For each score that is shown: its words, and whether it is a share.
const SCORES = {
  accuracy: ["Right answers", true],
  risk_difference: ["Distance from the experts' risk (less is better)", false],
  auc_of_hazard_against_praise: ["Ranks a hazard above praise", true],
  auc_of_red_against_amber: ["Ranks a grave hazard above a lesser one", true],
  log_loss: ["Surprise at the truth (less is better)", false],
};

export function scoreBars(scores) {
  const shown = Object.entries(SCORES).filter(([name]) => scores[name]);
  if (!shown.length) return text("It has no scores yet, because those need experts' labels.");
  return shown.map(([name, [words, isShare]]) => {
    const { value, low, high, baseline } = scores[name];
    const write = isShare ? percent : (number) => number.toFixed(3);
    const top = isShare ? 1 : Math.max(value, baseline);
    return element(
      "div.score",
      {},
      text(words, " ", small(`likely ${write(low)} to ${write(high)}`)),
      bar("This model", value / top, write(value)),
      bar("A blind guess", baseline / top, write(baseline), "faint"),
    );
  });
}

const ACTIONS = {
  train: "Training",
  retrain: "Learning from labels",
  promote: "Putting a version in use",
  decline: "Declining a version",
  rollback: "Going back",
};
const OUTCOMES = {
  promoted: "is now in use",
  rejected: "did not pass the checks, and is not used",
  "awaiting approval": "waits for approval",
  declined: "was declined",
  "rolled back": "is in use again",
  unchanged: "is up to date",
};
export const isOpen = (job) => job.state === "queued" || job.state === "running";

export function jobLine(job, whole = false) {
  const title = element("b", {}, `${ACTIONS[job.action]}: `);
  if (job.state === "failed") return failure([title, job.error]);
  if (job.state === "queued") return text(title, "waiting for its turn.");
  if (job.state === "running") {
    const { step, done, of } = job.progress ?? {};
    const meter = element("progress", { value: done, max: of, "aria-label": "Progress" });
    return text(title, step ? `${plain(step)}, step ${done} of ${of} ` : "under way ", meter);
  }
  const line = text(title, capital(`version ${job.version} ${OUTCOMES[job.outcome]}.`));
  return [line, whole && list([...job.reasons, ...(job.notes ?? [])])];
}
