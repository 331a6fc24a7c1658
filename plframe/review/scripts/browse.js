// Browse: all the rows, of which the browser holds only those in view.
import { answerMany } from "review/answering";
import { briefContent } from "review/card";
import { ask, messageOf } from "review/connection";
import { $, count, counted, make } from "review/dom";
import { fillFilters, likeness, query } from "review/filters";
import { go, remember } from "review/moves";
import { pickClass } from "review/picker";
import { isDone } from "review/said";
import { state, titleOf } from "review/state";

/**
 * @import {Brief} from "review/state"
 * @typedef {Brief & {confidence: number | null, given: string[], states: string[], isBlind: boolean, reviewers: string[]}} Line
 */

const LINE_HEIGHT = 64;
const TILE = { width: 190, height: 226 };
const TALLEST = 8e6; // pixels. Browsers cannot scroll much further.

const view = {
  overview: { isGrid: false, canLiken: false },
  total: 0,
  /** @type {Line[]} */
  lines: [],
  /** @type {Map<string, HTMLElement>} By what they show. One that stays in view is kept, with its picture. */
  drawn: new Map(),
  /** @type {Map<number, string | null>} Each selected row's label, as it was shown. */
  selected: new Map(),
  /** The places, among all that match, of the first of `lines` and of the row that was clicked last. */
  start: 0,
  lastClicked: 0,
  /** The store's last answer when the rows were shown, and when the first was selected. */
  seen: 0,
  seenAtSelection: 0,
  request: 0,
};

function layout() {
  const columns = view.overview.isGrid ? Math.max(1, Math.floor($("rows").clientWidth / TILE.width)) : 1;
  const height = view.overview.isGrid ? TILE.height : LINE_HEIGHT;
  const whole = Math.ceil(view.total / columns) * height;
  const [scrolled, visible] = [$("rows").scrollTop, $("rows").clientHeight];
  const top = whole > TALLEST ? (scrolled * (whole - visible)) / (TALLEST - visible) : scrolled;
  const first = Math.max(Math.floor(top / height) - 1, 0);
  const size = Math.min(columns * (Math.ceil(visible / height) + 3), 200);
  return { columns, height, whole: Math.min(whole, TALLEST), start: first * columns, size, offset: scrolled - top + first * height };
}

const passed = () => state.cards.slice(0, state.at).filter((card) => !isDone(card)).map((card) => card.row).slice(-5000);

async function load() {
  const request = ++view.request;
  const { start, size, offset } = layout();
  const found = await ask("rows", { ...query(), passed: passed(), start, size });
  if (request !== view.request) return;
  Object.assign(view, { total: found.total, lines: found.rows, seen: found.seen, start });
  // A row whose label has changed is no longer the one that was selected.
  for (const { row, label } of view.lines) if (view.selected.get(row) !== label) view.selected.delete(row);
  const { columns, height, whole } = layout();
  $("rows-extent").style.height = whole + "px";
  Object.assign($("rows-shown").style, { top: offset + "px", gridTemplateColumns: `repeat(${columns}, 1fr)`, gridAutoRows: height + "px" });
  drawLines();
}

function drawLines() {
  const before = view.drawn;
  view.drawn = new Map(view.lines.map((line) => [JSON.stringify(line), before.get(JSON.stringify(line)) ?? lineOf(line)]));
  for (const [shown, element] of before) if (!view.drawn.has(shown)) element.remove();
  [...view.drawn.values()].forEach((element, place) => {
    const there = $("rows-shown").children[place] ?? null;
    if (there !== element) $("rows-shown").insertBefore(element, there);
    /** @type {HTMLInputElement} */ (element.firstChild).checked = view.selected.has(view.lines[place].row);
  });
  const n = view.selected.size;
  $("found").textContent = counted(view.total, "row") + (n ? `, ${count(n)} selected` : "");
  $("confirm").disabled = ![...view.selected.values()].some(Boolean);
  $("relabel").disabled = $("select-none").disabled = !n;
}

/** @type {(rows: [number, string | null][], isChosen: boolean) => void} */
function mark(rows, isChosen) {
  if (!view.selected.size) view.seenAtSelection = view.seen;
  for (const [row, label] of rows) {
    if (isChosen) view.selected.set(row, label);
    else view.selected.delete(row);
  }
  drawLines();
}

/** @param {object} range */
const selectable = async (range) => (await ask("selection", { ...query(), passed: passed(), ...range })).rows;

/** Shift selects all from the row that was clicked last. @type {(line: Line, isRange: boolean) => Promise<void>} */
async function select(line, isRange) {
  const isChosen = !view.selected.has(line.row);
  const places = [view.lastClicked, view.start + view.lines.findIndex(({ row }) => row === line.row)];
  view.lastClicked = places[1];
  mark(isRange ? await selectable({ start: Math.min(...places), end: Math.max(...places) + 1 }) : [[line.row, line.label]], isChosen);
}

/** @param {Line} line */
function lineOf(line) {
  const onclick = (/** @type {MouseEvent} */ event) => attempt(() => select(line, event.shiftKey));
  const box = make("input", { type: "checkbox", disabled: line.isBlind, ariaLabel: `Select ${titleOf(line)}`, onclick });
  const name = make("button", { className: "name", title: "Open this row", onclick: () => attempt(() => open(line.row)) }, make("bdi", {}, titleOf(line)));
  const share = line.confidence === null || line.states.includes("answered") ? "" : ` ${Math.round(100 * line.confidence)}%`;
  const label = line.isBlind
    ? make("button", { className: "label", onclick: name.onclick }, "audit: open to answer")
    : make("button", { className: "label", title: "Change the label", onclick: () => attempt(() => relabel([line.row], view.seen)) }, make("bdi", {}, line.label ?? "no label"), share);
  const given = line.given.length && String(line.given) !== line.label ? [`given ${line.given.join(" | ")}`] : [];
  const by = line.reviewers.length ? [`by ${line.reviewers.join(", ")}`] : [];
  const remarks = [...given, ...line.states, ...by].join(" · ");
  const alike = view.overview.canLiken ? make("button", { className: "alike", title: "Show the rows like this one first", onclick: () => liken(line) }, "≈") : null;
  const content = make("div", { className: "brief" }, ...briefContent(line));
  return make("li", {}, box, name, content, label, make("small", { dir: "auto", title: remarks }, remarks), alike);
}

/** @param {() => Promise<unknown>} action */
const attempt = (action) => action().catch((error) => ($("browse-outcome").textContent = messageOf(error)));

function showAnew() {
  view.selected.clear();
  view.lastClicked = 0;
  $("rows").scrollTop = 0;
  attempt(load);
}

/** @param {Line} line */
function liken(line) {
  likeness.row = line.row;
  Object.assign($("by-likeness"), { hidden: false, textContent: `Most like ${titleOf(line)}` });
  $("order").value = "likeness";
  showAnew();
}

/** @param {number} row */
async function open(row) {
  const found = await ask("card", { n: row });
  Object.assign(state.examples, found.examples);
  state.cards.splice(state.at, 0, found.rows[0]);
  go(state.at);
}

/** @type {(labels: Map<number, string>, verb: string, adds: string[], seen: number) => Promise<void>} */
async function store(labels, verb, adds, seen) {
  const takeBack = await answerMany(labels, adds, seen);
  const undo = () => {
    view.selected.clear();
    takeBack();
  };
  const names = new Set(labels.values());
  remember({ words: `${verb} ${counted(labels.size, "row")}${names.size === 1 ? ` as ${[...names]}` : ""}`, undo });
  state.future = [];
  $("browse-outcome").textContent = "";
  view.selected.clear();
  state.draw();
  await refreshBrowse();
}

/** @type {(rows: number[], seen: number) => Promise<void>} */
async function relabel(rows, seen) {
  const name = await pickClass(`The label of ${counted(rows.length, "row")}`);
  if (name === null) return;
  await store(new Map(rows.map((row) => [row, name])), "Labelled", state.classes.includes(name) ? [] : [name], seen);
}

function confirmSelected() {
  const labelled = [...view.selected].flatMap(([row, label]) => (label === null ? [] : [/** @type {const} */ ([row, label])]));
  return store(new Map(labelled), "Confirmed", [], view.seenAtSelection);
}

export function showBrowse() {
  view.selected.clear();
  refreshBrowse();
}

export function refreshBrowse() {
  return attempt(async () => {
    view.overview = await fillFilters();
    $("rows").className = view.overview.isGrid ? "grid" : "table";
    await load();
  });
}

export function startBrowse() {
  $("filters").oninput = showAnew;
  $("filters").onsubmit = (/** @type {Event} */ event) => event.preventDefault();
  $("rows").onscroll = () => attempt(load);
  window.addEventListener("resize", () => state.view === "browse" && attempt(load));
  $("select-all").onclick = () => attempt(async () => mark(await selectable({}), true));
  $("select-none").onclick = () => {
    view.selected.clear();
    drawLines();
  };
  $("confirm").onclick = () => attempt(confirmSelected);
  $("relabel").onclick = () => attempt(() => relabel([...view.selected.keys()], view.seenAtSelection));
}
