// Moving among the rows, answering, and undoing.
import { $ } from "review/dom";
import { isShowing } from "review/media";
import { inWords, isDone, saidOf } from "review/said";
import { currentCard, state, titleOf } from "review/state";

/** @import {Card, Said, Step} from "review/state" */

/** @param {number} from */
export function firstOpen(from) {
  let place = from;
  while (place < state.cards.length && isDone(state.cards[place])) place++;
  return place;
}

export function leaveSearch() {
  $("search").value = "";
  if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
  state.draw();
}

/** @param {number} place */
export function go(place) {
  state.at = Math.max(0, Math.min(place, state.cards.length));
  state.view = "review";
  state.picked = null;
  leaveSearch();
  state.session.moved();
}

export const back = () => go(state.view === "finish" ? Math.min(state.at, state.cards.length - 1) : state.at - 1);
export const skip = () => go(state.at + 1);

/** @param {Step} step */
export function remember(step) {
  state.past.push(step);
  state.stored = step.words;
}

/** @type {(card: Card, said: Said | null) => void} */
function store(card, said) {
  const words = `${titleOf(card)}: ${said ? inWords(said) : "no answer"}`;
  remember({ card, said, words, undo: state.session.answer(card, said) });
  const place = state.cards.indexOf(card);
  go(isDone(card) ? firstOpen(place + 1) : place);
}

/** @param {Said | null} said */
export function change(said) {
  const card = currentCard();
  if (!card || !isShowing(card)) return;
  state.future = [];
  store(card, said);
}

/** @type {(list: string[], names: string[]) => string[]} */
function toggled(list, names) {
  const hasAll = names.every((name) => list.includes(name));
  return hasAll ? list.filter((name) => !names.includes(name)) : [...new Set([...list, ...names])];
}

/** @type {(names: string[], rulesOut: boolean) => void} */
export function choose(names, rulesOut) {
  const card = currentCard();
  if (!card) return;
  if (!state.classes.includes(names[0]) && (rulesOut || !confirm(`Add the class “${names[0]}”?`))) return;
  if (state.picked) {
    state.picked = toggled(state.picked, names);
    leaveSearch();
  } else if (rulesOut) {
    ruleOut(saidOf(card), names);
  } else {
    change({ named: names, denied: [] });
  }
}

/** @type {(before: Said | null, names: string[]) => void} */
function ruleOut(before, names) {
  const rest = before?.named.filter((name) => !names.includes(name)) ?? [];
  if (rest.length && rest.length === before?.named.length) return leaveSearch(); // The answer says so already.
  if (rest.length) return change({ named: rest, denied: [] });
  const denied = toggled(before?.denied ?? [], names);
  if (denied.length < state.classes.length) change(denied.length ? { named: [], denied } : null);
}

export function several() {
  const named = state.picked;
  state.picked = named ? null : [];
  if (named?.length && named.length < state.classes.length) change({ named, denied: [] });
  else leaveSearch();
}

export function undo() {
  const step = state.past.pop();
  if (!step) return;
  step.undo();
  state.stored = `Undone: ${step.words}`;
  state.future = step.card ? [...state.future, step] : [];
  if (step.card) go(state.cards.indexOf(step.card));
  else state.draw();
}

export function redo() {
  const step = state.future.pop();
  if (step?.card) store(step.card, step.said ?? null);
}
