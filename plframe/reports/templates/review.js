"use strict";
// The user's text only ever reaches the page as text nodes, and never as markup.
const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const { rows, classes } = data;
const KEY = "plframe-review:" + data.key;
const MOST_MATCHES = 8;

// An answer is {is: class} or {not: [classes]}, kept under the row's number in the input.
let answers = stored();
let at = firstOpen(0);
let matches = [];
let active = 0;
const history = [];

function stored() {
  try {
    return JSON.parse(localStorage.getItem(KEY)) || {};
  } catch {
    return null;
  }
}

function setAnswer(row, answer) {
  answers = ($("trouble").hidden && stored()) || answers; // Another tab may have added some.
  if (answer) answers[row] = answer;
  else delete answers[row];
  try {
    localStorage.setItem(KEY, JSON.stringify(answers));
  } catch {
    warnUnsaved();
  }
}

function warnUnsaved() {
  $("trouble").textContent = "This browser does not keep the answers. Download them before you leave.";
  $("trouble").hidden = false;
  window.onbeforeunload = (event) => event.preventDefault();
}

function firstOpen(from) {
  let place = from;
  while (place < rows.length && answers?.[rows[place].row]) place++;
  return place;
}

function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter((child) => child !== null));
  return node;
}

const named = (index) => make("bdi", {}, classes[index]);
const picture = (src) => make("img", { src, alt: "The row's picture" });
const pair = (term, value) => make("div", {}, make("dt", { dir: "auto" }, term), make("dd", { dir: "auto" }, value));
const titleOf = (entry) => entry.id ?? "Row " + entry.row;
const count = (n) => n.toLocaleString("en");

function change(answer, advance) {
  history.push([at, answers[rows[at].row]]);
  setAnswer(rows[at].row, answer);
  go(advance ? firstOpen(at + 1) : at);
}

function choose(index, ruleOut) {
  if (!ruleOut) return change({ is: index }, true);
  const before = answers[rows[at].row]?.not ?? [];
  const not = before.includes(index) ? before.filter((each) => each !== index) : [...before, index];
  if (not.length < classes.length) change(not.length ? { not } : undefined, false);
}

function undo() {
  if (!history.length) return;
  const [place, before] = history.pop();
  setAnswer(rows[place].row, before);
  go(place);
}

function go(place) {
  at = Math.max(0, Math.min(place, rows.length));
  $("search").value = "";
  document.activeElement.blur();
  draw();
}

function option(index, key, share, remark) {
  const answer = answers[rows[at].row];
  const button = make(
    "button",
    { className: "option", onclick: (event) => choose(index, event.shiftKey) },
    key ? make("kbd", {}, String(key)) : null,
    named(index),
    remark ? make("em", {}, remark) : null,
    share === null ? null : make("span", { className: "share" }, Math.round(100 * share) + "%"),
  );
  button.style.setProperty("--share", 100 * (share ?? 0) + "%");
  button.setAttribute("aria-pressed", answer?.is === index);
  button.classList.toggle("denied", Boolean(answer?.not?.includes(index)));
  return button;
}

function draw() {
  const done = rows.filter((entry) => answers[entry.row]).length;
  Object.assign($("bar"), { max: rows.length || 1, value: done });
  $("progress").textContent = `${count(done)} of ${count(rows.length)} answered`;
  $("download").disabled = !done;
  $("card").hidden = at === rows.length;
  $("end").hidden = at < rows.length;
  if (at < rows.length) return drawRow(rows[at]);
  $("summary").textContent =
    done < rows.length ? `That was the last row. Skipped: ${count(rows.length - done)}.` : "Every row is answered.";
  $("skipped").hidden = done === rows.length;
}

function drawRow(entry) {
  $("title").textContent = titleOf(entry);
  $("place").textContent = `${count(at + 1)} of ${count(rows.length)}`;
  $("mark").hidden = $("blind").hidden = !entry.audit;
  $("content").replaceChildren(
    ...entry.pictures.map(picture),
    ...entry.texts.flatMap(([name, text]) => [
      make("small", { dir: "auto" }, name),
      make("p", { className: "text", dir: "auto" }, text),
    ]),
    make("dl", {}, ...entry.features.map(([name, value]) => pair(name, value))),
  );
  const remark = (index) => (index === entry.outside ? "outside the candidates" : null);
  $("options").replaceChildren(...entry.options.map(([index, share], i) => option(index, i + 1, share, remark(index))));
  const answer = answers[entry.row];
  $("given").textContent = answer ? "Your answer: " + labelsOf(answer).join(", ") : "";
  $("clear").disabled = !answer;
  $("back").disabled = !at;
  $("undo").disabled = !history.length;
  drawVotes(entry.votes ?? []);
  drawSimilar((entry.similar ?? []).map((row) => data.examples[row]));
  drawMatches();
}

function drawVotes(votes) {
  const voters = new Map();
  for (const [who, indices, denies] of votes) {
    const said = (denies ? (indices.length ? "not " : "any class") : "") + indices.map((i) => classes[i]).join(" or ");
    voters.set(said, [...(voters.get(said) ?? []), who]);
  }
  const ranked = [...voters].sort((a, b) => b[1].length - a[1].length);
  $("votes").replaceChildren(...ranked.map(([said, who]) => pair(said, who.join(", "))));
  $("votes-part").hidden = !votes.length;
}

function drawSimilar(examples) {
  const item = (example) =>
    make(
      "li",
      { title: titleOf(example) },
      make("b", {}, named(example.label)),
      example.answered ? " (answered)" : null,
      ...example.pictures.map(picture),
      make("p", { dir: "auto" }, example.text || (example.pictures.length ? "" : titleOf(example))),
    );
  $("similar").replaceChildren(...examples.map(item));
  $("similar-part").hidden = !examples.length;
}

const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
const searchable = classes.map(plain);

function drawMatches() {
  const query = plain($("search").value.trim());
  const words = query.split(/\s+/);
  const rank = (index) => (searchable[index] === query ? 0 : searchable[index].startsWith(query) ? 1 : 2);
  const found = query ? [...classes.keys()].filter((i) => words.every((word) => searchable[i].includes(word))) : [];
  matches = found.sort((a, b) => rank(a) - rank(b)).slice(0, MOST_MATCHES);
  active = Math.min(active, Math.max(matches.length - 1, 0));
  const buttons = matches.map((index) => option(index, null, null, null));
  buttons[active]?.classList.add("active");
  const more = found.length - matches.length;
  const remark = more ? `and ${more} more` : query && !found.length ? "No class matches." : "";
  $("matches").replaceChildren(...buttons, make("div", { className: "quiet" }, remark));
}

// A class may itself be named "not spam", and a name comes before any syntax.
const taken = new Set(classes.map((name) => name.toLowerCase()));
const denied = (name) => ["not ", "!", "! "].map((mark) => mark + name).find((text) => !taken.has(text.toLowerCase()));

function labelsOf(answer) {
  return answer.not ? answer.not.map((index) => denied(classes[index])) : [classes[answer.is]];
}

function cell(value) {
  // A spreadsheet would run such text as a formula. plframe takes the apostrophe off again.
  const text = String(value).replace(/^(?=\s*[=+\-@]|[\t\r])/, "'");
  return '"' + text.replaceAll('"', '""') + '"';
}

function download() {
  const withId = (id, ...cells) => (data.idColumn === null ? cells : [id, ...cells]).map(cell).join(",");
  const checks = Object.keys(rows[0]?.checks ?? {});
  const lines = [withId(data.idColumn, "input_row", "answer", "audit", ...checks)];
  const last = rows.findLastIndex((entry) => answers[entry.row]);
  for (const entry of rows.slice(0, last + 1)) {
    const labels = answers[entry.row] ? labelsOf(answers[entry.row]) : [];
    // A skipped audit row is written too, so that the audit can say that it was.
    if (labels.length || entry.audit) {
      const answer = labels.length > 1 ? JSON.stringify(labels) : labels.join();
      lines.push(withId(entry.id, entry.row, answer, entry.audit, ...checks.map((name) => entry.checks[name])));
    }
  }
  const file = new Blob(["\ufeff" + lines.join("\r\n") + "\r\n"], { type: "text/csv" });
  make("a", { href: URL.createObjectURL(file), download: "answers.csv" }).click();
}

function searchKey(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.isComposing) return;
  if (event.key === "Escape") go(at);
  else if (event.key === "Enter" && matches.length) choose(matches[active], event.shiftKey);
  else if (step && matches.length) {
    event.preventDefault();
    active = (active + step + matches.length) % matches.length;
    drawMatches();
  }
}

document.addEventListener("keydown", (event) => {
  if (event.target === $("search")) return searchKey(event);
  const key = event.key.toLowerCase();
  if (event.ctrlKey || event.metaKey || event.altKey) return key === "z" && !event.altKey ? undo() : undefined;
  // By the key's place, since Shift changes its character. Where digits need Shift, they answer.
  const typed = /^[1-9]$/.test(key);
  const digit = typed ? key : key === "/" ? null : /^Digit([1-9])$/.exec(event.code)?.[1];
  const choice = rows[at]?.options[digit - 1];
  const action = {
    arrowleft: () => go(at - 1),
    arrowright: () => go(at + 1),
    s: () => go(at + 1),
    u: undo,
    backspace: undo,
    "/": () => $("search").focus(),
  }[key];
  if (!action && !choice) return;
  event.preventDefault();
  if (action) action();
  else if (!event.repeat) choose(choice[0], event.shiftKey && !typed); // A held key would answer unseen rows.
});

$("search").oninput = () => {
  active = 0;
  drawMatches();
};
$("back").onclick = $("last").onclick = () => go(at - 1);
$("skip").onclick = () => go(at + 1);
$("skipped").onclick = () => go(firstOpen(0));
$("undo").onclick = undo;
$("clear").onclick = () => change(undefined, false);
$("download").onclick = download;
if (!answers) {
  answers = {};
  warnUnsaved();
}
draw();
