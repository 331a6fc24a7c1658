// What Browse shows: its filters, its order, and the matrix that sets two of them.
import { ask } from "review/connection";
import { $, count, make } from "review/dom";

/** The row to which the others are likened. */
export const likeness = { row: 1 };

export function query() {
  const chosen = (/** @type {string} */ id) => $(id).value || null;
  const [least, most] = JSON.parse($("by-confidence").value);
  return {
    text: $("by-text").value,
    label: chosen("by-label"),
    given: chosen("by-given"),
    state: chosen("by-state"),
    reviewer: chosen("by-reviewer"),
    batch: chosen("by-batch"),
    least,
    most,
    order: $("order").value,
    like: likeness.row,
  };
}

/** @type {(id: string, names: string[]) => void} */
function offer(id, names) {
  const select = /** @type {HTMLSelectElement} */ ($(id));
  const [any, ...offered] = select.options;
  const value = select.value;
  select.hidden = !names.length;
  if (String(offered.map((each) => each.value)) === String(names)) return;
  select.replaceChildren(any, ...names.map((name) => make("option", { value: name }, name)));
  select.value = names.includes(value) ? value : "";
}

/** @type {(classes: string[], matrix: number[][]) => void} */
function drawMatrix(classes, matrix) {
  /** @type {(given: number, label: number) => HTMLElement} */
  const cell = (given, label) => {
    const onclick = () => {
      $("filters").reset();
      [$("by-given").value, $("by-label").value] = [classes[given], classes[label]];
      $("matrix-part").open = false;
      $("filters").dispatchEvent(new Event("input"));
    };
    const n = matrix[given][label];
    const title = `Given ${classes[given]}, now ${classes[label]}`;
    return make("td", { className: given === label ? "same" : "" }, n ? make("button", { onclick, title }, count(n)) : null);
  };
  const heading = (/** @type {string} */ name) => make("th", {}, make("bdi", {}, name));
  const lines = classes.map((name, given) => make("tr", {}, heading(name), ...classes.map((_, label) => cell(given, label))));
  $("matrix").replaceChildren(make("tr", {}, heading("given ↓ now →"), ...classes.map(heading)), ...lines);
}

/** Gives the overview that they were filled from. */
export async function fillFilters() {
  const overview = await ask("overview");
  const classes = overview.classes.filter((/** @type {string} */ name) => !name.startsWith("\0"));
  offer("by-label", classes);
  offer("by-given", classes);
  offer("by-reviewer", overview.reviewers);
  offer("by-batch", overview.batches);
  $("matrix-part").hidden = !overview.matrix;
  if (overview.matrix) drawMatrix(overview.classes, overview.matrix);
  return overview;
}
