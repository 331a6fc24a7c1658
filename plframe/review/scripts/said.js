// Answers: what they leave of a row's classes, in words, and as a file.
import { save } from "review/dom";
import { page, state } from "review/state";

/** @import {Card, Said} from "review/state" */

/** @param {Said | null} said */
export function inWords(said) {
  if (!said) return "any class";
  return said.named.length ? said.named.join(" or ") : said.denied.map((name) => "not " + name).join(", ");
}

/** @type {(card: Card, said: Said) => string[]} */
export function classesLeft(card, said) {
  if (said.named.length) return said.named;
  const allowed = (/** @type {string} */ name) => !said.denied.includes(name);
  const candidates = (card.candidates ?? state.classes).filter(allowed);
  return candidates.length ? candidates : state.classes.filter(allowed);
}

/** The answer that stands: this reviewer's, or else the one that the row came with. @param {Card} card */
export function saidOf(card) {
  const own = state.session.ownOf(card);
  if (own) return own.said;
  return card.disputed ? null : card.before;
}

/** Ruling classes out leaves a row open until one is left. @param {Card} card */
export function isDone(card) {
  const said = state.session.ownOf(card)?.said;
  return Boolean(said && (said.named.length || classesLeft(card, said).length === 1));
}

/** @param {Said} said */
function answerCell(said) {
  // A class may itself be named "not spam", and a name comes before any syntax.
  const taken = new Set(state.classes.map((name) => name.toLowerCase()));
  const denial = (/** @type {string} */ name) =>
    ["not ", "!", "! "].map((mark) => mark + name).find((text) => !taken.has(text.toLowerCase()));
  const parts = said.named.length ? said.named : said.denied.map(denial);
  return parts.length > 1 ? JSON.stringify(parts) : parts.join();
}

/**
 * @typedef {Pick<Card, "row" | "id" | "key" | "slot" | "check" | "drawnFrom"> & {said: Said | null, at?: string}} Entry
 * @type {(card: Card, said: Said | null) => Entry}
 */
export function entryOf({ row, id, key, slot, check, drawnFrom }, said) {
  return { row, id, key, slot, check, drawnFrom, said, at: new Date().toISOString() };
}

/** @param {Entry[]} entries */
export function saveAnswers(entries) {
  // A spreadsheet would run some text as a formula. plframe takes the apostrophe off again.
  const cell = (/** @type {unknown} */ value) =>
    `"${String(value ?? "").replace(/^(?=\s*[=+\-@]|[\t\r])/, "'").replaceAll('"', '""')}"`;
  /** @type {(id: unknown, ...cells: unknown[]) => string} */
  const line = (id, ...cells) => (page.idColumn === null ? cells : [id, ...cells]).map(cell).join(",") + "\r\n";
  const header = line(page.idColumn, "input_row", "answer", "audit", "answered_at", "row_check", "drawn_from");
  const lines = entries.map(({ id, row, said, at, check, drawnFrom }) =>
    line(id, row, said && answerCell(said), Boolean(drawnFrom), said && at, check, drawnFrom),
  );
  save("answers.csv", new Blob(["\ufeff", header, ...lines], { type: "text/csv" }));
}
