// The keyboard.
import { $ } from "review/dom";
import { playOrEnlarge } from "review/media";
import { back, choose, go, redo, several, skip, undo } from "review/moves";
import { keysOf } from "review/options";
import { searchAnew, searchKey } from "review/search";
import { currentCard, state } from "review/state";

const PAUSE = 700; // milliseconds. Keys that follow each other faster may be one word.

/** The digits that were just typed, and how many steps had been made before them. */
let burst = { text: "", steps: 0, time: 0, hasIdleKey: false };

/**
 * Digits answer, but a name such as "401k" starts with some. If the next key shows that they were
 * part of a word, their answers are undone and the word goes into the search.
 * @type {(key: string, isIdle: boolean) => boolean}
 */
function tookAsWord(key, isIdle) {
  const goesOn = Boolean(burst.text) && performance.now() - burst.time < PAUSE;
  const text = goesOn ? burst.text + key : key;
  const steps = goesOn ? burst.steps : state.past.length;
  const hasIdleKey = goesOn && burst.hasIdleKey;
  const isDigit = /^\d$/.test(key);
  burst = { text: isDigit ? text : "", steps, time: performance.now(), hasIdleKey: hasIdleKey || isIdle };
  const startsName = state.classes.some((name) => name.toLowerCase().startsWith(text));
  if (!goesOn || !(startsName || (!isDigit && hasIdleKey))) return false;
  while (state.past.length > steps) undo();
  burst.text = "";
  $("search").value = text;
  $("search").focus();
  searchAnew();
  return true;
}

/** @param {KeyboardEvent} event @returns {(() => unknown) | undefined} */
function actionOnCard(event) {
  const card = currentCard();
  const key = event.key.toLowerCase();
  if (!card) return undefined;
  // By the key's place, since Shift changes its character. Where digits need Shift, they answer.
  const isDigit = /^\d$/.test(key);
  const digit = isDigit ? key : event.shiftKey && key !== "/" ? /^Digit(\d)$/.exec(event.code)?.[1] : undefined;
  const keys = keysOf(card);
  const name = keys.get(digit ?? "");
  if (/^[\p{L}\d]$/u.test(key) && !event.repeat && tookAsWord(key, name === undefined)) return () => {};
  // A held key would answer unseen rows.
  if (name !== undefined) return () => event.repeat || choose([name], event.shiftKey && !isDigit);
  const own = {
    "+": several,
    enter: () => state.picked && several(),
    escape: () => go(state.at),
    "/": () => $("search").focus(),
    " ": playOrEnlarge,
  }[key];
  // The letter lands there. So does a digit, unless it goes on from others that have answered.
  if (!own && [...event.key].length === 1 && burst.text.length < 2) $("search").focus();
  return own;
}

/** @param {KeyboardEvent} event */
export function onKey(event) {
  const target = /** @type {HTMLElement} */ (event.target);
  if (target === $("search")) return searchKey(event);
  if ($("zoom").open && event.key === " ") {
    event.preventDefault();
    return $("zoom").close();
  }
  const presses = target.matches("button, summary, a") && ["Enter", " "].includes(event.key);
  if (document.querySelector("dialog[open]") || target.matches("input:not([type=checkbox]), select") || presses) return;
  const key = event.key.toLowerCase();
  let action;
  if ((event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph")) {
    action = event.altKey ? undefined : { z: event.shiftKey ? redo : undo, y: redo }[key];
  } else if (state.view === "review" || state.view === "finish") {
    action = { arrowleft: back, arrowright: skip }[key] ?? actionOnCard(event);
  }
  if (!action) return;
  event.preventDefault();
  action();
}
