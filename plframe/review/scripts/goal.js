// The live page's strip with the accuracy and the target.
import { $, count, counted, percent } from "review/dom";
import { state } from "review/state";

const NARROW = 0.1; // Only within so short an interval does one figure say much.

function accuracyInWords() {
  const { audit, expected, rows, firstAudit, auditedBatches, goal, randomRowsLeft } = state.news;
  if (!audit) {
    const own = expected === null ? "" : `The model expects ${percent(expected)} of the labels to be right, which is unchecked. `;
    const how = goal || randomRowsLeft ? "" : ": start with --audit or --target";
    return ["Not audited", goal?.vouched ? "" : `${own}An estimate takes about ${firstAudit} random rows${how}.`];
  }
  const interval = `${percent(audit.low)} to ${percent(audit.high)}`;
  const skipped = audit.skipped ? ` and ${count(audit.skipped)} skipped` : "";
  const batches = auditedBatches.length ? ` (${auditedBatches.join(", ")})` : "";
  const of = audit.of < rows ? `, for ${count(audit.of)} of the ${count(rows)} rows${batches}` : "";
  const basis = `from ${counted(audit.rows, "random row")}${skipped}${of}`;
  const isWide = audit.high - audit.low > NARROW;
  return isWide ? [`${interval} right`, basis] : [`${percent(audit.accuracy)} right`, `${interval}, ${basis}`];
}

function outlook() {
  const { audit, goal, disputed, firstAudit, randomRowsLeft } = state.news;
  if (disputed) return `Reviewers disagree on ${counted(disputed, "row")}, which must be settled first.`;
  if (!goal) return randomRowsLeft ? `Audit: ${counted(randomRowsLeft, "random row")} to go` : "";
  const target = percent(goal.target);
  if (goal.by_answers) return `Answers alone cover ${target} of the rows. You can stop.`;
  if (goal.vouched) return `The audit vouches for ${target}. You can stop.`;
  if (goal.skipped) return `Target ${target}: answer the audit rows that were skipped`;
  if (goal.remaining) return `Target ${target}: about ${count(goal.remaining)} more checks`;
  const toGo = Math.max(firstAudit - (audit?.rows ?? 0), 1);
  return `Target ${target}: not vouched for yet. ${counted(toGo, "more random row")} will show how many checks remain.`;
}

export function drawGoal() {
  const { audit, goal, disputed } = state.news;
  [$("accuracy").textContent, $("interval").textContent] = accuracyInWords();
  $("outlook").textContent = outlook();
  $("goal").classList.toggle("reached", Boolean(goal?.vouched && !disputed));
  $("scale").hidden = !audit;
  $("target").hidden = !goal;
  if (!audit) return;
  const start = Math.min(0.5, Math.floor(10 * audit.low) / 10, (goal?.target ?? 1) - 0.1);
  const place = (/** @type {number} */ share) => (100 * (share - start)) / (1 - start) + "%";
  Object.assign($("range").style, { left: place(audit.low), right: `calc(100% - ${place(audit.high)})` });
  $("point").style.left = place(audit.accuracy);
  if (goal) $("target").style.left = place(goal.target);
}
