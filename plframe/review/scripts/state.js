// All that the page knows, in one object.
import { $ } from "review/dom";

/**
 * @typedef {{named: string[], denied: string[]}} Said
 *   An answer: one of the named classes, or any class but the denied ones.
 * @typedef {{name: string, src: string | null}} Picture
 * @typedef {Picture & {start?: number | null, spectrogram?: any}} Sound
 * @typedef {{
 *   row: number, id: string | null, pictures: Picture[], sounds: Sound[],
 *   idTellsLabel?: boolean, drawnFrom?: string | null, isBlind?: boolean,
 * }} Row
 * @typedef {Row & {text: string, label: string | null, answered?: boolean}} Brief
 *
 * @typedef {Row & {
 *   key: string, slot: string, check: string, drawnFrom: string | null,
 *   texts: [string, string][], features: [string, string][], similar: number[],
 *   candidates: string[] | null, before: Said | null,
 *   options: [string, number | null, string | null][], votes?: [string, Said][],
 *   answers?: {number: number, reviewer: string, said: Said}[], outdated?: number[],
 *   disputed?: boolean,
 * }} Card
 *
 * @typedef {"review" | "browse" | "classes" | "finish"} View
 * @typedef {{said: Said | null}} Own
 *   What this reviewer has said of a row. Null takes an earlier answer back.
 * @typedef {{card?: Card, said?: Said | null, words: string, undo: () => void}} Step
 *
 * @typedef {object} Session Where the rows come from, and where the answers go.
 * @property {boolean} canAddClasses
 * @property {() => boolean} isWaiting
 * @property {() => void} moved
 * @property {(card: Card) => Own | undefined} ownOf
 * @property {(card: Card, said: Said | null) => () => void} answer Gives what undoes it.
 * @property {() => string} resetWarning
 * @property {() => Promise<void>} reset
 * @property {() => void} drawStatus
 */

/** What the page was made with. */
export const page = JSON.parse($("data").textContent);

export const state = {
  session: /** @type {Session} */ (/** @type {unknown} */ (null)),
  /** @type {string[]} */
  classes: page.classes,
  /** @type {[string, string[]][]} A taxonomy's names, each with its classes. */
  groups: page.groups,
  /** @type {Card[]} */
  cards: page.rows ?? [],
  /** @type {Record<string, Brief>} */
  examples: page.examples ?? {},
  at: 0,
  /** @type {View} */
  view: "review",
  /** @type {string[] | null} The classes so far of an answer "one of these". */
  picked: null,
  /** @type {Step[]} */
  past: [],
  /** @type {Step[]} */
  future: [],
  /** What the last step stored, in words. */
  stored: "",
  /** The server's latest word on a live review. */
  news: page.state,
  draw: () => {},
};

export const currentCard = () => (state.view === "review" ? state.cards[state.at] : undefined);

/** @param {Row} row */
export const titleOf = (row) => (row.id === null || hidesId(row) ? "Row " + row.row : row.id);

/** An audit must not give the label away. @param {Row} row */
export const hidesId = (row) => Boolean(row.idTellsLabel && (row.drawnFrom || row.isBlind));
