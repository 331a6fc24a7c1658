// The classes that a row offers, and their keys.
import { $, count, make } from "review/dom";
import { choose } from "review/moves";
import { saidOf } from "review/said";
import { state } from "review/state";

/** @import {Card} from "review/state" */

const DIGITS = [..."1234567890"];
const MOST_IN_VIEW = 60;
const hasFewClasses = () => state.classes.length <= DIGITS.length;

/**
 * With ten classes or fewer, each keeps its key. A class that is a digit has that key. Beside
 * longer numbers a digit could mean two things, so there it only starts a search.
 * @param {Card} card
 * @returns {Map<string, string>}
 */
export function keysOf(card) {
  if (state.classes.some((name) => name.length > 1 && /^[-+]?[\d.]+$/.test(name))) return new Map();
  const keys = new Map(state.classes.filter((name) => DIGITS.includes(name)).map((name) => [name, name]));
  const names = hasFewClasses() ? state.classes : card.options.map(([name]) => name);
  const others = names.filter((name) => !keys.has(name) && state.classes.includes(name));
  const free = DIGITS.filter((digit) => !keys.has(digit));
  others.slice(0, free.length).forEach((name, place) => keys.set(free[place], name));
  return keys;
}

/**
 * @param {Card} card
 * @param {string[]} names
 * @param {string} title
 * @param {{key?: string, share?: number | null, remark?: string | null}} details
 */
export function option(card, names, title, { key, share, remark } = {}) {
  const said = state.picked ? { named: state.picked, denied: [] } : saidOf(card);
  // The second click of a double one would answer the next row, unseen.
  const onclick = (/** @type {MouseEvent} */ event) => event.detail > 1 || choose(names, event.shiftKey);
  const button = make(
    "button",
    { className: "option", onclick },
    key ? make("kbd", {}, key) : null,
    make("bdi", {}, title),
    remark ? make("em", {}, remark) : null,
    typeof share === "number" ? make("span", { className: "share" }, Math.round(100 * share) + "%") : null,
  );
  button.style.setProperty("--share", 100 * (share ?? 0) + "%");
  button.setAttribute("aria-pressed", names.every((name) => Boolean(said?.named.includes(name))));
  button.classList.toggle("denied", names.every((name) => Boolean(said?.denied.includes(name))));
  return button;
}

/** Of many classes the likely ones come first, and then the others in their own order. @param {Card} card */
function namesInView(card) {
  if (hasFewClasses()) return state.classes;
  const likely = card.options.map(([name]) => name).filter((name) => state.classes.includes(name));
  const showsAll = state.classes.length <= MOST_IN_VIEW || !likely.length;
  return [...new Set([...likely, ...(showsAll ? state.classes.slice(0, MOST_IN_VIEW) : [])])];
}

/** @param {Card} card */
export function drawOptions(card) {
  const keys = new Map([...keysOf(card)].map(([key, name]) => [name, key]));
  const known = new Map(card.options.map(([name, share, remark]) => [name, { share, remark }]));
  const names = namesInView(card);
  const marksCandidates = card.drawnFrom && names.length > (card.candidates?.length ?? Infinity);
  const buttons = names.map((name) => {
    const candidate = marksCandidates && card.candidates?.includes(name) ? "candidate" : null;
    return option(card, [name], name, { ...known.get(name), remark: known.get(name)?.remark ?? candidate, key: keys.get(name) });
  });
  $("options").replaceChildren(...buttons);
  $("all-part").hidden = names.length === state.classes.length && !state.groups.length;
  $("all-title").textContent = `All ${count(state.classes.length)} classes`;
  drawAllClasses(card);
}

/** Each class stands under the smallest of the taxonomy's names that holds it. @param {Card | undefined} card */
export function drawAllClasses(card) {
  if (!card || !$("all-part").open) return $("all").replaceChildren();
  const left = new Set(state.classes);
  /** @type {(title: string | null, names: string[]) => HTMLElement} */
  const part = (title, names) => {
    const own = names.filter((name) => left.delete(name)).map((name) => option(card, [name], name));
    const heading = title === null ? null : option(card, names, title, { remark: `any of ${names.length}` });
    return make("div", { className: title === null ? "" : "group" }, heading, ...own);
  };
  $("all").replaceChildren(...state.groups.map(([title, names]) => part(title, names)), part(null, [...left]));
}
