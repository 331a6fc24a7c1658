// The answers that this tab has given in a live review, one by one or many at once.
import { ask, call, newReceipt, outbox, post, send } from "review/connection";
import { entryOf } from "review/said";
import { state } from "review/state";

/** @import {Card, Own, Said} from "review/state" */

/** @type {Map<number, Own & {receipts: string[], disputeOf?: Card}>} By row. */
const given = new Map();

/** @param {Card} card */
export function ownOf(card) {
  const own = given.get(card.row);
  return card.disputed && own?.disputeOf !== card ? undefined : own;
}

/** Classes that this tab has just named, of which the server's news may not know yet. */
const added = new Map();

export const justAdded = () => [...added].filter(([, time]) => outbox.names().length || Date.now() - time < 3000).map(([name]) => name);

/** Gives what restores the tab's view. @type {(row: number, said: Said | null, receipt: string, card?: Card) => () => void} */
function note(row, said, receipt, card) {
  const before = given.get(row);
  given.set(row, { said, receipts: [...(before?.receipts ?? []), receipt], disputeOf: card });
  const names = said?.named.filter((name) => !state.classes.includes(name)) ?? [];
  for (const name of names) added.set(name, Date.now());
  state.classes = [...state.classes, ...names];
  return () => {
    if (before) given.set(row, before);
    else given.delete(row);
    for (const name of names) added.delete(name);
    state.classes = state.classes.filter((name) => !names.includes(name));
  };
}

/** It replaces only what was in view, so another reviewer's answer is never lost unseen.
 * @type {(card: Card, said: Said | null) => () => void} */
export function answer(card, said) {
  const receipt = newReceipt();
  const seen = [...(card.outdated ?? []), ...(card.answers ?? []).map((each) => each.number)];
  const earlier = given.get(card.row);
  const restore = note(card.row, said, receipt, card);
  post(receipt, { ...entryOf(card, said), adds: justAdded(), replaces: [...seen, ...(earlier?.receipts ?? [])] });
  return () => {
    restore();
    post(newReceipt(), { ...entryOf(card, earlier?.said ?? null), undoes: receipt });
  };
}

/**
 * @param {Map<number, string>} labels By row.
 * @param {string[]} adds The classes among those that are new.
 * @param {number} seen The store's last answer when the rows were shown.
 * @returns {Promise<() => Promise<void>>} What undoes them all.
 */
export async function answerMany(labels, adds, seen) {
  const receipt = newReceipt();
  const byLabel = new Map();
  for (const [row, label] of labels) byLabel.set(label, [...(byLabel.get(label) ?? []), row]);
  await send();
  await call("answers", { receipt, adds, seen, labels: Object.fromEntries(byLabel) });
  const known = [...labels].filter(([, label]) => state.classes.includes(label) || adds.includes(label));
  const restores = known.map(([row, label]) => note(row, { named: [label], denied: [] }, `${receipt}/${row - 1}`));
  const earlier = new Set(state.cards);
  return async () => {
    for (const restore of restores) restore();
    await post(newReceipt(), { undoes: receipt });
    await Promise.all(state.cards.filter((card) => labels.has(card.row) && !earlier.has(card)).map(renew));
  };
}

/** A card that was fetched while an answer stood must not go on showing it. @param {Card} card */
async function renew(card) {
  const found = await ask("card", { n: card.row }).catch(() => null);
  if (!found || ownOf(card)) return;
  const { before, answers, outdated, options } = found.rows[0];
  state.cards = state.cards.map((each) => (each === card ? { ...card, before, answers, outdated, options } : each));
  state.draw();
}
