// The live page: the server hands out rows, and an answer waits in the browser until it is stored.
const outbox = new Shelf(`plframe-outbox:${data.key}:`);
const tab = crypto.randomUUID();
const AHEAD = 2; // rows that are fetched before they are needed
const given = new Map(); // by key: {said, receipts}
let state = data.state;
let [fetching, sending, exhausted, offline, serial] = [false, null, false, false, 0];

async function call(route, body = {}) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, keepalive: route === "leave" };
  let response = null;
  try {
    response = await fetch(route, { ...options, body: JSON.stringify({ tab, ...body }) });
  } catch {
    // The server has stopped.
  }
  offline = !response || response.status === 403;
  if (response?.ok) return response;
  const kept = "Answers that were not sent stay in this browser.";
  const restart = "Start `plframe review` again and open its new address, which sends them.";
  trouble(offline ? `The server has stopped. ${kept} ${restart}` : await response.text());
  throw new Error("not served", { cause: response?.status });
}

function take(news) {
  const changed = String(news.classes) !== String(data.classes);
  state = news;
  Object.assign(data, { classes: news.classes, groups: news.groups });
  if (!outbox.names().length) trouble(news.trouble ?? "");
  if (changed) draw();
  else desk.drawStatus();
}

// One sending at a time. A download or a sign-off waits for the one that is under way.
const send = () => (sending ??= emptyOutbox().finally(() => (sending = null)));

async function emptyOutbox() {
  for (let name; (name = outbox.names().sort()[0]); outbox.set(name, null)) {
    const entry = outbox.get(name);
    try {
      const reply = entry && (await (await call("answer", entry)).json());
      if (reply?.disputed) showDispute(entry.key, reply.answers);
    } catch {
      break;
    }
  }
  desk.drawStatus();
}

function showDispute(key, answers) {
  const card = desk.cards.findLast((each) => each.key === key);
  if (card && !card.disputed) desk.cards.splice(at + 1, 0, { ...card, answers, disputed: true, settled: false });
  if (card && at === desk.cards.length - 1) draw();
}

async function poll() {
  try {
    take(await (await call("state")).json());
    exhausted = false;
    await send();
    await desk.fetch();
  } catch {
    desk.drawStatus();
  }
  setTimeout(poll, desk.isWaiting() && !offline ? 150 : 1000);
}

async function download(name) {
  $("outcome").textContent = `Making ${name}…`;
  await send();
  try {
    save(name, await (await call("download/" + name)).blob());
    $("outcome").textContent = "";
  } catch {
    $("outcome").textContent = $("trouble").textContent;
  }
}

async function signOff() {
  if (!confirm("Make these labels final? Later runs keep them, and only a person's answer changes one.")) return;
  await send();
  try {
    $("outcome").textContent = `Signed off ${count((await (await call("sign", { reviewer: reviewer() })).json()).rows)} labels.`;
  } catch {
    $("outcome").textContent = $("trouble").textContent;
  }
}

const reviewer = () => $("reviewer").value.trim() || data.reviewer;

function drawGoal({ audit, expected, goal }) {
  $("accuracy").textContent = audit ? `${percent(audit.accuracy)} right` : "Not audited";
  const own = expected === null ? "" : `The model expects ${percent(expected)}, which is unchecked.`;
  const of = audit && audit.of < state.rows ? `, for ${count(audit.of)} of the ${count(state.rows)} rows` : "";
  const skipped = audit?.skipped ? ` and ${count(audit.skipped)} skipped` : "";
  $("interval").textContent = audit
    ? `${percent(audit.low)} to ${percent(audit.high)}, from ${count(audit.rows)} random rows${of}${skipped}`
    : own;
  const start = Math.min(0.5, Math.floor(10 * (audit?.low ?? 1)) / 10, (goal?.target ?? 1) - 0.1);
  const place = (share) => (100 * (share - start)) / (1 - start) + "%";
  $("scale").hidden = !audit;
  $("target").hidden = !goal;
  if (audit) Object.assign($("range").style, { left: place(audit.low), right: `calc(100% - ${place(audit.high)})` });
  if (audit) $("point").style.left = place(audit.accuracy);
  if (goal) $("target").style.left = place(goal.target);
  $("goal").classList.toggle("reached", Boolean(goal?.vouched));
  const remaining = goal?.remaining ? `about ${count(goal.remaining)} more checks` : "estimating the checks that remain";
  const outlook = goal?.skipped ? "answer the audit rows that were skipped" : remaining;
  $("outlook").textContent = !goal
    ? ""
    : goal.vouched
      ? `The audit vouches for ${percent(goal.target)}. You can stop.`
      : `Target ${percent(goal.target)}: ${outlook}`;
}

const desk = {
  cards: [],
  examples: {},
  canAddClasses: true,
  isWaiting: () => at >= desk.cards.length && !finishing && state.available > 0,
  answerOf: (card) => (card.disputed && !card.settled ? null : (given.get(card.key)?.said ?? null)),

  async fetch() {
    const wanted = at + 1 + AHEAD - this.cards.length;
    if (fetching || exhausted || offline || wanted <= 0) return;
    fetching = true;
    const reply = await call("next", { n: wanted }).then((response) => response.json(), () => null);
    fetching = false;
    if (!reply) return;
    const waiting = at >= this.cards.length;
    this.cards.push(...reply.rows);
    Object.assign(this.examples, reply.examples);
    exhausted = reply.rows.length < wanted;
    state.available = reply.available;
    if (waiting) draw();
    return this.fetch();
  },

  answer(card, said) {
    const receipt = `${Date.now()}-${String(serial++).padStart(6, "0")}-${tab}`;
    // It replaces only what was in view, so another reviewer's answer is never lost unseen.
    const replaces = [...card.outdated, ...card.answers.map((each) => each.number), ...(given.get(card.key)?.receipts ?? [])];
    const restored = said ?? (card.disputed ? null : card.before);
    if (!said && card.disputed && !card.settled) return;
    card.settled = Boolean(said);
    given.set(card.key, { said, receipts: [receipt] });
    outbox.set(receipt, { ...entryOf(card, restored), at: now(), receipt, replaces, reviewer: reviewer() });
    data.classes = [...new Set([...data.classes, ...(said?.named ?? [])])];
    send();
  },

  async reset() {
    await send();
    await call("reset", { reviewer: reviewer() }).then(() => location.reload(), () => null);
  },

  drawStatus() {
    const unsent = outbox.names().length;
    const saving = unsent ? (offline ? `${count(unsent)} not sent` : "saving…") : "all saved";
    $("progress").textContent = `${count(state.answered)} of ${count(state.rows)} answered · ${saving}`;
    $("download").hidden = !(unsent && !$("trouble").hidden);
    $("summary").textContent = this.isWaiting()
      ? "Choosing the next row…"
      : finishing
        ? "Finish"
        : "There are no more rows for you.";
    drawGoal(state);
  },

  start() {
    $("reviewer").value = data.reviewer;
    $("finish").onclick = () => finish();
    $("sign").onclick = signOff;
    $("download").onclick = () => {
      const latest = new Map(outbox.names().sort().map((name) => [outbox.get(name).key, outbox.get(name)]));
      saveAnswers([...latest.values()]);
    };
    for (const button of document.querySelectorAll("[data-file]")) button.onclick = () => download(button.dataset.file);
    window.addEventListener("pagehide", () => call("leave").catch(() => null));
    // What an earlier sitting left unsent goes first, or its rows would be asked again.
    send().then(() => this.fetch()).then(poll);
  },
};
