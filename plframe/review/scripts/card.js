// Drawing one row.
import { $, make } from "review/dom";
import { picture, player, sound } from "review/media";
import { inWords } from "review/said";
import { hidesId, state, titleOf } from "review/state";

/** @import {Brief, Card, Said} from "review/state" */

/** @type {(term: string, value: string) => HTMLElement} */
const pair = (term, value) => make("div", {}, make("dt", { dir: "auto" }, term), make("dd", { dir: "auto" }, value));

/** @param {Card} card */
export function drawContent(card) {
  $("title").textContent = titleOf(card);
  $("mark").hidden = $("blind").hidden = !card.drawnFrom;
  $("content").replaceChildren(
    ...card.pictures.map((each) => picture(each, true)),
    ...card.sounds.map((each) => sound(hidesId(card) ? { ...each, name: titleOf(card) } : each)),
    ...card.texts.flatMap(([name, text]) => [
      make("small", { dir: "auto" }, name),
      make("p", { className: "text", dir: "auto" }, text),
    ]),
    make("dl", {}, ...card.features.map(([name, value]) => pair(name, value))),
  );
  drawVotes(card.votes ?? []);
  drawSimilar(card.similar.map((row) => state.examples[row]));
  const others = card.answers ?? [];
  $("others").replaceChildren(...others.map((each) => pair(inWords(each.said), each.reviewer)));
  $("others-part").hidden = !others.length;
  window.scrollTo(0, 0);
  for (const part of ["content", "options", "all"]) $(part).scrollTop = 0;
}

/** @param {[string, Said][]} votes */
function drawVotes(votes) {
  const voters = new Map();
  for (const [who, said] of votes) voters.set(inWords(said), [...(voters.get(inWords(said)) ?? []), who]);
  const ranked = [...voters].sort((a, b) => b[1].length - a[1].length);
  $("votes").replaceChildren(...ranked.map(([said, who]) => pair(said, who.join(", "))));
  $("votes-part").hidden = !votes.length;
}

/** The picture, the clip or the text by which a row is known. @param {Brief} row */
export function briefContent(row) {
  const files = [...row.pictures.map((each) => picture(each)), ...row.sounds.map(({ src }) => player(src, { preload: "none" }))];
  return [...files, make("p", { dir: "auto" }, row.text || (files.length ? "" : titleOf(row)))];
}

/** @param {Brief[]} examples */
function drawSimilar(examples) {
  const item = (/** @type {Brief} */ example) =>
    make(
      "li",
      { title: titleOf(example) },
      make("b", {}, make("bdi", {}, example.label)),
      example.answered ? " (answered)" : null,
      ...briefContent(example),
    );
  $("similar").replaceChildren(...examples.map(item));
  $("similar-part").hidden = !examples.length;
}
