// The live page: the server hands out rows, and says how far the review has come.
import { answer, justAdded, ownOf } from "review/answering";
import { refreshBrowse, showBrowse, startBrowse } from "review/browse";
import { drawClasses } from "review/classes";
import { ask, call, connection, messageOf, outbox, reviewer, send, unsentElsewhere } from "review/connection";
import { $, count, counted, save, showTrouble } from "review/dom";
import { drawGoal } from "review/goal";
import { fetchAhead } from "review/media";
import { firstOpen } from "review/moves";
import { start } from "review/review";
import { saveAnswers } from "review/said";
import { Shelf } from "review/shelf";
import { page, state } from "review/state";

/** @import {Card, View} from "review/state" */

const AHEAD = 2; // rows that are fetched before they are needed
const UNTOUCHED = 15; // seconds for which a tab that no one has used holds its rows
const settings = new Shelf(`plframe-settings:${page.key}:`);
const supply = { isFetching: false, isExhausted: false, isUntouched: true };

const isWaiting = () => state.view === "review" && state.at >= state.cards.length && state.news.available > 0;
const isIdle = () => Date.now() - connection.lastAction > 1000 * state.news.lease;

async function fetchRows() {
  const wanted = state.at + 1 + AHEAD - state.cards.length;
  if (supply.isFetching || supply.isExhausted || connection.isOffline || isIdle() || wanted <= 0) return;
  supply.isFetching = true;
  const reply = await ask("next", { n: wanted }).catch(() => null);
  supply.isFetching = false;
  if (!reply) return;
  const wasWaiting = state.at >= state.cards.length;
  if (supply.isUntouched && !state.cards.length && reply.rows.length) {
    connection.lastAction = Date.now() - 1000 * Math.max(state.news.lease - UNTOUCHED, 0);
  }
  // After a pause, the row in view may be handed out again.
  state.cards.push(...reply.rows.filter((/** @type {Card} */ card) => card.key !== state.cards[state.at]?.key));
  Object.assign(state.examples, reply.examples);
  supply.isExhausted = reply.rows.length < wanted;
  state.news.available = reply.available;
  if (wasWaiting) state.draw();
  else fetchAhead();
  await fetchRows();
}

/** After a long pause, the rows that this tab had fetched ahead have gone to others. */
function noteAction() {
  if (isIdle()) state.cards = state.cards.filter((card, place) => place <= state.at || ownOf(card) || card.disputed);
  connection.lastAction = Date.now();
  supply.isUntouched = false;
}

/** Each comes next, once. Gives whether the row in view has changed. @param {Card[]} disputes */
function takeDisputes(disputes) {
  const nameOf = (/** @type {Card} */ card) => `${card.key} ${card.answers?.map((each) => each.number)}`;
  const open = disputes.map(nameOf);
  const inView = state.cards[state.at];
  state.cards = state.cards.filter((card, place) => place <= state.at || !card.disputed || ownOf(card) || open.includes(nameOf(card)));
  const known = state.cards.filter((card) => card.disputed).map(nameOf);
  state.cards.splice(state.at + 1, 0, ...disputes.filter((card) => !known.includes(nameOf(card))));
  return state.cards[state.at] !== inView;
}

/** @param {any} news */
function take(news) {
  const isUnsent = outbox.names().length > 0;
  const classes = [...new Set([...news.classes, ...justAdded()])];
  const hasNewClasses = JSON.stringify(classes) !== JSON.stringify(state.classes);
  const hasNewAnswers = news.lastAnswer !== state.news.lastAnswer;
  Object.assign(state, { news, classes, groups: news.groups });
  if (!isUnsent) showTrouble(news.trouble ?? unsentElsewhere());
  if (takeDisputes(news.disputes) || hasNewClasses) state.draw();
  else drawStatus();
  if ((hasNewAnswers || hasNewClasses) && state.view === "browse") refreshBrowse();
}

async function poll() {
  try {
    take(await ask("state"));
    supply.isExhausted = false;
    await send();
    await fetchRows();
  } catch {
    drawStatus();
  }
  setTimeout(poll, isWaiting() && !connection.isOffline ? 150 : 1000);
}

/** @type {(doing: string, work: () => Promise<string>) => Promise<void>} */
async function finishWith(doing, work) {
  $("outcome").textContent = doing;
  await send();
  $("outcome").textContent = await work().catch(messageOf);
}

/** @param {string} name */
const download = (name) =>
  finishWith(`Making ${name}…`, async () => {
    save(name, await (await call("download/" + name)).blob());
    return "";
  });

function signOff() {
  if (!confirm("Make these labels final? Later runs keep them, and only a person's answer changes one.")) return;
  finishWith("Signing…", async () => {
    const { rows, disputed } = await ask("sign");
    return `Signed off ${counted(rows, "label")}.` + (disputed ? ` Not signed, as reviewers disagree: ${counted(disputed, "row")}.` : "");
  });
}

function downloadUnsent() {
  const entries = outbox.names().sort().map((name) => outbox.get(name)).filter((entry) => entry.key);
  saveAnswers([...new Map(entries.map((entry) => [entry.key, entry])).values()]);
}

function drawStatus() {
  const { answered, rows, signed } = state.news;
  const unsent = outbox.names().length;
  const waiting = connection.isOffline ? `${count(unsent)} not sent` : "saving…";
  const saving = unsent ? waiting : unsentElsewhere() ? "some not sent" : "all saved";
  $("progress").textContent = `${count(answered)} of ${count(rows)} answered · ${saving}` + (signed ? ` · ${count(signed)} signed off` : "");
  $("download").hidden = !unsent || $("trouble").hidden;
  const end = state.view === "finish" ? "Finish" : "There are no more rows for you.";
  $("summary").textContent = isWaiting() ? "Choosing the next row…" : end;
  for (const name of ["browse", "classes"]) $(name).hidden = state.view !== name;
  for (const tab of $("tabs").children) tab.setAttribute("aria-current", tab.dataset.view === state.view);
  if (location.hash !== "#" + state.view) history.replaceState(null, "", "#" + state.view);
  drawGoal();
}

/** @param {View} view */
function show(view) {
  state.view = view;
  if (view === "review") state.at = firstOpen(state.at);
  state.draw();
  if (view === "browse") showBrowse();
  if (view === "classes") drawClasses().catch((error) => showTrouble(messageOf(error)));
  if (view === "review") fetchRows();
}

start({
  canAddClasses: true,
  isWaiting,
  moved: fetchRows,
  ownOf,
  answer,
  resetWarning: () => {
    const n = Object.hasOwn(state.news.reviewers, reviewer()) ? state.news.reviewers[reviewer()] : 0;
    return `Take back the answers of “${reviewer()}”, on ${counted(n, "row")}? The store's history keeps them.`;
  },
  reset: async () => {
    await send();
    await call("reset").then(() => location.reload(), (error) => showTrouble(messageOf(error)));
  },
  drawStatus,
});
startBrowse();
// A name that was typed here holds until the server is started under another.
$("reviewer").value = settings.get("reviewer of " + page.reviewer) ?? page.reviewer;
$("reviewer").oninput = () => settings.set("reviewer of " + page.reviewer, $("reviewer").value.trim());
$("sign").onclick = signOff;
$("download").onclick = downloadUnsent;
for (const tab of $("tabs").children) {
  tab.onclick = () => {
    tab.blur();
    show(tab.dataset.view);
  };
}
for (const button of $("downloads").children) button.onclick ??= () => download(button.dataset.file);
for (const event of ["keydown", "pointerdown", "wheel"]) window.addEventListener(event, noteAction, { capture: true, passive: true });
window.addEventListener("pagehide", () => call("leave").catch(() => null));
const firstView = location.hash === "#browse" ? "browse" : location.hash === "#classes" ? "classes" : "review";
takeDisputes(state.news.disputes);
state.draw();
// What an earlier sitting left unsent goes first, or its rows would be asked again.
await send();
show(firstView);
poll();
