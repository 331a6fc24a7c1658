// The page in a file: all its rows are here, and the browser keeps the answers.
import { $, count, counted, showTrouble } from "review/dom";
import { firstOpen } from "review/moves";
import { start } from "review/review";
import { entryOf, isDone, saveAnswers } from "review/said";
import { Shelf } from "review/shelf";
import { page, state } from "review/state";

/** @import {Card, Said} from "review/state" @import {Entry} from "review/said" */

/** The data may have gained or lost rows since an earlier page, and is the same if most remain. */
function dataSet() {
  const known = new Shelf(`plframe-data:${page.key}:`);
  const isSame = (/** @type {string} */ name) =>
    2 * known.get(name).filter((/** @type {string} */ slot) => page.sample.includes(slot)).length > page.sample.length;
  const name = known.names().find(isSame) ?? page.sample.slice(0, 3).join("");
  known.set(name, page.sample);
  return `${page.key}:${name}:`;
}

const prefix = dataSet();
const answers = new Shelf("plframe-review:" + prefix).guard();
const place = new Shelf("plframe-place:" + prefix);

/** @type {(card: Card, said: Said | null) => () => void} */
function answer(card, said) {
  const before = answers.get(card.slot);
  // An answer that was first given beside the guess, on another page, is no audit's.
  const first = before ?? card;
  const check = card.drawnFrom || !first.drawnFrom ? card.check : first.check;
  // With no answer, the entry is still needed to take back one of an earlier round.
  answers.set(card.slot, (said || card.before) && entryOf({ ...card, drawnFrom: first.drawnFrom, check }, said));
  if (answers.spare.size) showTrouble("This browser does not keep the answers. Download them before you leave.");
  return () => answers.set(card.slot, before);
}

function download() {
  /** @type {Map<string, Entry>} */
  const entries = new Map(page.earlier.map((/** @type {Entry} */ entry) => [entry.slot, entry]));
  const last = state.cards.findLastIndex((card) => answers.get(card.slot));
  for (const card of state.cards.slice(0, last + 1)) {
    const own = answers.get(card.slot);
    // A store is told that an answer was taken back by one that allows every class.
    const said = own?.said ?? (page.hasStore ? { named: state.classes, denied: [] } : null);
    if (own) entries.set(card.slot, { ...own, row: card.row, said });
    // A skipped audit row is written too, so that the audit can say that it was.
    else if (card.drawnFrom && !entries.has(card.slot)) entries.set(card.slot, entryOf(card, null));
  }
  const ofOtherPages = answers.names().filter((slot) => !entries.has(slot));
  saveAnswers([...ofOtherPages.map((slot) => answers.get(slot)), ...entries.values()]);
}

function drawStatus() {
  const done = state.cards.filter(isDone).length;
  Object.assign($("bar"), { max: state.cards.length || 1, value: done });
  $("progress").textContent = `${count(done)} of ${count(state.cards.length)} answered`;
  $("download").disabled = !answers.names().length;
  const open = state.cards.length - done;
  $("summary").textContent = open ? `That was the last row. Still open: ${count(open)}.` : "Every row is answered.";
}

/** The place is kept only for the same queue. A new round starts at its top. */
const queue = state.cards.slice(0, 20).map((card) => card.slot).join("");

start({
  canAddClasses: false,
  isWaiting: () => false,
  moved: () => place.set("at", { queue, at: state.at }),
  ownOf: (card) => answers.get(card.slot) ?? undefined,
  answer,
  resetWarning: () => `Delete the ${counted(answers.names().length, "answer")} that this browser holds for this data?`,
  reset: async () => answers.names().forEach((slot) => answers.set(slot, null)),
  drawStatus,
});
window.addEventListener("storage", (event) => event.key?.startsWith(answers.prefix) && state.draw());
$("download").onclick = download;
state.at = firstOpen(place.get("at")?.queue === queue ? place.get("at").at : 0);
state.draw();
