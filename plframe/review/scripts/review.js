// The parts that the live page and the page in a file share.
import { drawContent } from "review/card";
import { $ } from "review/dom";
import { onKey } from "review/keys";
import { fetchAhead, isShowing } from "review/media";
import { back, change, firstOpen, go, redo, several, skip, undo } from "review/moves";
import { drawAllClasses, drawOptions } from "review/options";
import { classesLeft, inWords, isDone, saidOf } from "review/said";
import { drawMatches, searchAnew } from "review/search";
import { currentCard, state } from "review/state";

/** @import {Card, Session} from "review/state" */

/** @type {Card | undefined} */
let shown;

/** @param {Card} card */
function answerInWords(card) {
  if (!isShowing(card)) return "Loading the picture…";
  if (state.picked) return `One of: ${state.picked.join(", ") || "pick the classes"} · then Enter`;
  const own = state.session.ownOf(card)?.said;
  if (!own) return card.disputed ? "Reviewers disagree on this row. Your answer settles it." : "";
  const left = isDone(card) ? "" : ` · ${classesLeft(card, own).length} classes are left`;
  return `Your answer: ${inWords(own)}${left}`;
}

function draw() {
  const card = currentCard();
  state.session.drawStatus();
  $("card").hidden = !card;
  $("end").hidden = !(state.view === "finish" || (state.view === "review" && !card));
  $("end").classList.toggle("waiting", state.session.isWaiting());
  $("skipped").hidden = firstOpen(0) >= state.at;
  $("stored").textContent = state.stored;
  $("undo").disabled = !state.past.length;
  fetchAhead();
  if (card && card !== shown) drawContent(card);
  if (!card) $("content").replaceChildren(); // A clip would go on playing.
  shown = card;
  if (!card) return;
  $("given").textContent = answerInWords(card);
  $("several").setAttribute("aria-pressed", Boolean(state.picked));
  $("clear").disabled = !saidOf(card);
  $("back").disabled = !state.at;
  $("redo").disabled = !state.future.length;
  drawOptions(card);
  drawMatches();
}

async function startAgain() {
  if (!confirm(state.session.resetWarning())) return;
  await state.session.reset();
  Object.assign(state, { past: [], future: [], stored: "" });
  go(0);
}

/** @param {Session} session */
export function start(session) {
  Object.assign(state, { session, draw });
  document.addEventListener("keydown", onKey);
  const clicks = { back, last: back, skip, several, undo, redo, reset: startAgain };
  for (const [id, action] of Object.entries(clicks)) $(id).onclick = action;
  $("skipped").onclick = () => go(firstOpen(0));
  $("clear").onclick = () => change(null);
  $("search").oninput = searchAnew;
  $("zoom").onclick = () => $("zoom").close();
  // This event can come late, and a button that is drawn anew while it is pressed loses the click.
  $("all-part").ontoggle = () => drawAllClasses(shown);
}
