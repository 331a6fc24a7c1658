// Moving among the rows, and answering.
let at = 0;
let finishing = false;
let picked = null; // the classes so far of an answer "one of these"
let shown = null;
let [past, future] = [[], []];

// Ruling classes out leaves a row open until one is left.
function isDone(card) {
  const said = desk.answerOf(card);
  return Boolean(said && (said.named.length || classesLeft(card, said).length === 1));
}

function firstOpen(from) {
  let place = from;
  while (place < desk.cards.length && isDone(desk.cards[place])) place++;
  return place;
}

function change(said) {
  const card = desk.cards[at];
  past.push([card, desk.answerOf(card), said]);
  future = [];
  desk.answer(card, said);
  go(isDone(card) ? firstOpen(at + 1) : at);
}

function choose(names, ruleOut) {
  const card = desk.cards[at];
  const toggled = (list) =>
    names.every((name) => list.includes(name)) ? list.filter((name) => !names.includes(name)) : [...new Set([...list, ...names])];
  if (!data.classes.includes(names[0]) && (ruleOut || !confirm(`Add the class “${names[0]}”?`))) return;
  if (picked) {
    picked = toggled(picked);
    return leaveSearch();
  }
  if (!ruleOut) return change({ named: names, denied: [] });
  const before = desk.answerOf(card) ?? (card.disputed ? null : card.before);
  const rest = before?.named.filter((name) => !names.includes(name)) ?? [];
  if (rest.length && rest.length < before.named.length) return change({ named: rest, denied: [] });
  const denied = toggled(before?.denied ?? []);
  if (denied.length < data.classes.length) change(denied.length ? { named: [], denied } : null);
}

function several() {
  const named = picked;
  picked = named ? null : [];
  if (named?.length && named.length < data.classes.length) change({ named, denied: [] });
  else leaveSearch();
}

function travel(from, to, side) {
  if (!from.length) return;
  const step = from.pop();
  to.push(step);
  desk.answer(step[0], step[side]);
  const place = desk.cards.indexOf(step[0]);
  go(side === 2 && isDone(step[0]) ? firstOpen(place + 1) : place);
}

const undo = () => travel(past, future, 1);
const redo = () => travel(future, past, 2);

function go(place) {
  at = Math.max(0, Math.min(place, desk.cards.length));
  finishing = false;
  picked = null;
  leaveSearch();
  desk.fetch();
}

function finish() {
  finishing = true;
  draw();
}

const back = () => go(finishing ? Math.min(at, desk.cards.length - 1) : at - 1);

function draw() {
  const card = finishing ? null : desk.cards[at];
  desk.drawStatus();
  $("card").hidden = !card;
  $("end").hidden = Boolean(card);
  $("end").classList.toggle("waiting", desk.isWaiting());
  $("skipped").hidden = firstOpen(0) >= at;
  if (card !== shown) window.scrollTo(0, 0);
  if (card && card !== shown) drawContent(card);
  if (!card) $("content").replaceChildren(); // A clip would go on playing.
  shown = card;
  if (!card) return;
  const said = desk.answerOf(card);
  const left = said && !isDone(card) ? ` · ${classesLeft(card, said).length} classes are left` : "";
  $("given").textContent = picked
    ? `One of: ${picked.join(", ") || "pick the classes"} · then Enter`
    : said
      ? "Your answer: " + inWords(said) + left
      : card.disputed
        ? "Reviewers disagree on this row. Your answer settles it."
        : "";
  $("several").setAttribute("aria-pressed", Boolean(picked));
  $("clear").disabled = !said;
  $("back").disabled = !at;
  $("undo").disabled = !past.length;
  $("redo").disabled = !future.length;
  drawOptions(card);
  drawMatches(card);
}

document.addEventListener("keydown", (event) => {
  if (event.target === $("search")) return searchKey(event);
  if ($("zoom").open) return event.key === " " ? (event.preventDefault(), $("zoom").close()) : undefined;
  if (event.target.matches("input") || (event.target.matches("button, summary") && ["Enter", " "].includes(event.key))) return;
  const key = event.key.toLowerCase();
  const card = finishing ? null : desk.cards[at];
  let action = { arrowleft: back, arrowright: () => go(at + 1) }[key];
  if ((event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph")) {
    action = event.altKey ? null : { z: event.shiftKey ? redo : undo, y: redo }[key];
  } else if (card && !action) {
    // By the key's place, since Shift changes its character. Where digits need Shift, they answer.
    const typed = /^\d$/.test(key);
    const digit = typed ? key : event.shiftKey && key !== "/" ? /^Digit(\d)$/.exec(event.code)?.[1] : null;
    const name = keysOf(card).get(digit);
    const own = {
      "+": several,
      enter: () => picked && several(),
      escape: () => go(at),
      "/": () => $("search").focus(),
      " ": playOrEnlarge,
    }[key];
    // A held key would answer unseen rows.
    action = name !== undefined ? () => event.repeat || choose([name], event.shiftKey && !typed) : own;
    if (!action && [...event.key].length === 1) return $("search").focus(); // The letter lands there.
  }
  if (!action) return;
  event.preventDefault();
  action();
});

$("search").oninput = () => {
  active = 0;
  drawMatches(desk.cards[at]);
};
$("back").onclick = $("last").onclick = back;
$("skip").onclick = () => go(at + 1);
$("skipped").onclick = () => go(firstOpen(0));
$("several").onclick = several;
$("undo").onclick = undo;
$("redo").onclick = redo;
$("clear").onclick = () => change(null);
$("zoom").onclick = () => $("zoom").close();
// This event can come late, and a button that is drawn anew while it is pressed loses the click.
$("all-part").ontoggle = () => drawAllClasses(shown);
$("reset").onclick = async () => {
  const scope = desk.canAddClasses ? "Take back all of your answers? The store's history keeps them." : "Delete all the answers that this browser holds for this data?";
  if (!confirm(scope)) return;
  await desk.reset();
  [past, future] = [[], []];
  go(0);
};
at = firstOpen(0);
desk.start();
draw();
