// Talking to the live review's server. An answer waits in the browser until it is stored.
import { $, counted, showTrouble } from "review/dom";
import { Shelf } from "review/shelf";
import { page, state } from "review/state";

export const outbox = new Shelf(`plframe-outbox:${page.key}:`).guard();
export const connection = { tab: crypto.randomUUID(), isOffline: false, lastAction: Date.now() };
let serial = 0;
/** @type {Promise<void> | null} */
let sending = null;

const STOPPED =
  "The server has stopped. Answers that were not sent stay in this browser. " +
  "Start `plframe review` again and open its new address, which sends them.";

export const reviewer = () => $("reviewer").value.trim() || page.reviewer;

/** Receipts sort in the order in which they were made. */
export const newReceipt = () => `${Date.now()}-${String(serial++).padStart(6, "0")}-${connection.tab}`;

/** Its error says what went wrong, for the reviewer. @type {(route: string, body?: object) => Promise<Response>} */
export async function call(route, body = {}) {
  const idle = Math.max(Date.now() - connection.lastAction, 0) / 1000;
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, keepalive: route === "leave" };
  const sent = JSON.stringify({ tab: connection.tab, idle, reviewer: reviewer(), ...body });
  const response = await fetch(route, { ...options, body: sent }).catch(() => null);
  connection.isOffline = !response || response.status === 403;
  if (response?.ok) return response;
  if (connection.isOffline) showTrouble(STOPPED);
  throw new Error(connection.isOffline ? STOPPED : await response?.text());
}

/** @type {(route: string, body?: object) => Promise<any>} */
export const ask = async (route, body) => (await call(route, body)).json();

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

// The browser keeps the outbox by port, but its cookies for all ports. They hold only a count.
const cookie = (/** @type {string} */ port) => `plframe-unsent-${page.key}-${port}`;

function noteUnsent() {
  const n = outbox.names().length;
  document.cookie = `${cookie(location.port)}=${n}; path=/; samesite=strict; max-age=${n ? 3e7 : 0}`;
}

export function unsentElsewhere() {
  const found = document.cookie.matchAll(new RegExp(`${cookie("(\\d+)")}=(\\d+)`, "g"));
  const [, port, n] = [...found].find((each) => each[1] !== location.port) ?? [];
  if (!port) return "";
  return (
    `This browser holds ${counted(Number(n), "answer")} that a review on port ${port} could not send. ` +
    `To store them, run \`plframe review\` with \`--port ${port}\`, and open its address.`
  );
}

async function emptyOutbox() {
  for (let name; (name = outbox.names().sort()[0]); outbox.set(name, null)) {
    const entry = outbox.get(name);
    try {
      if (entry) await call(entry.undoes ? "undo" : "answer", entry);
    } catch (error) {
      showTrouble(messageOf(error));
      break;
    }
  }
  noteUnsent();
  state.session.drawStatus();
}

/** One sending at a time. A download or a sign-off waits for the one that is under way. */
export const send = () => (sending ??= emptyOutbox().finally(() => (sending = null)));

/** @type {(receipt: string, entry: object) => Promise<void>} */
export function post(receipt, entry) {
  outbox.set(receipt, { ...entry, receipt, reviewer: reviewer() });
  noteUnsent();
  return send();
}
