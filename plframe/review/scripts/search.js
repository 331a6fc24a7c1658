// Finding a class, or a taxonomy's name, by typing.
import { $, make } from "review/dom";
import { choose, leaveSearch } from "review/moves";
import { option } from "review/options";
import { currentCard, state } from "review/state";

/** @typedef {{title: string, names: string[], isNew?: boolean}} Match */

const MOST_MATCHES = 8;
/** @type {Match[]} */
let matches = [];
let active = 0;

/** Without accents or case, and with spaces for `_` and `-` between words. @param {string} text */
const plain = (text) =>
  text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().replace(/(?<=\S)[_-](?=\S)|\s+/g, " ").trim();

/** The exact name comes first, then those that start so. @type {(typed: string, among: Match[]) => Match[]} */
export function matching(typed, among) {
  const query = plain(typed);
  const rank = (/** @type {Match} */ { title }) =>
    [title === typed, plain(title) === query, plain(title).startsWith(query), plain(title).includes(query), true].indexOf(true);
  const found = among.filter(({ title }) => query.split(" ").every((word) => plain(title).includes(word)));
  return found.sort((a, b) => rank(a) - rank(b));
}

/** @returns {Match[]} */
export const classMatches = () => state.classes.map((name) => ({ title: name, names: [name] }));

/** @type {(typed: string, found: Match[]) => boolean} */
export const isNewName = (typed, found) => Boolean(typed) && !found.some(({ title }) => plain(title) === plain(typed));

/** @param {string} typed */
export const tidied = (typed) => typed.trim().replace(/\s+/g, " ").normalize();

export function drawMatches() {
  const card = currentCard();
  if (!card) return;
  const typed = tidied($("search").value);
  const every = [...classMatches(), ...state.groups.map(([title, names]) => ({ title, names }))];
  const found = typed ? matching(typed, every) : [];
  matches = found.slice(0, MOST_MATCHES);
  const more = found.length - matches.length;
  if (state.session.canAddClasses && isNewName(typed, found)) matches.push({ title: typed, names: [typed], isNew: true });
  active = Math.min(active, Math.max(matches.length - 1, 0));
  const buttons = matches.map(({ title, names, isNew }) => {
    const size = names.length > 1 ? `any of ${names.length}` : null;
    return option(card, names, title, { remark: isNew ? "add as a new class" : size });
  });
  const none = typed && !matches.length ? "No class matches." : "";
  $("matches").replaceChildren(...buttons, make("div", { className: "quiet" }, more ? `and ${more} more` : none));
  $("options").hidden = Boolean(typed);
  $("search").placeholder = state.classes.length ? "Type to search the classes" : "Type the name of a class";
  buttons[active]?.classList.add("active");
  buttons[active]?.scrollIntoView({ block: "nearest" });
}

export function searchAnew() {
  active = 0;
  drawMatches();
}

/** @param {KeyboardEvent} event */
export function searchKey(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.isComposing) return;
  if (event.key === "Escape") leaveSearch();
  else if (event.key === "Enter" && matches.length) choose(matches[active].names, event.shiftKey);
  else if (step && matches.length) {
    event.preventDefault();
    active = (active + step + matches.length) % matches.length;
    drawMatches();
  }
}
