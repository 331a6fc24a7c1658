// Pictures and sound.
import { $, make } from "review/dom";
import { state } from "review/state";

/** @import {Card, Picture, Sound} from "review/state" */

const AHEAD = 3; // rows whose pictures are fetched before they are needed

/** @type {Map<string, HTMLImageElement>} By address. The browser is told to keep no copy of its own. */
const fetched = new Map();

/** @param {string} src */
function imageOf(src) {
  const image = fetched.get(src) ?? make("img", { src });
  fetched.set(src, image);
  return image;
}

export function fetchAhead() {
  const near = state.cards.slice(Math.max(state.at - 1, 0), state.at + 1 + AHEAD);
  const wanted = near.flatMap((card) => card.pictures.flatMap(({ src }) => src ?? []));
  for (const src of fetched.keys()) if (!wanted.includes(src)) fetched.delete(src);
  wanted.forEach(imageOf);
}

/** No one should answer a row that they cannot see yet. @param {Card} card */
export const isShowing = (card) => card.pictures.every(({ src }) => !src || imageOf(src).complete);

/** @type {(what: string, name: string) => HTMLElement} */
const missing = (what, name) => make("p", { className: "missing", dir: "auto" }, `The ${what} ${name} is missing or cannot be read.`);

/** @param {string} src */
function enlarge(src) {
  $("enlarged").src = src.replace("files/small/", "files/large/");
  $("zoom").showModal();
}

/** @type {(picture: Picture, isOwn?: boolean) => HTMLElement} */
export function picture({ name, src }, isOwn = false) {
  if (!src) return missing("picture", name);
  const image = isOwn ? imageOf(src) : make("img", { src });
  if (isOwn && image.complete && !image.naturalWidth) return missing("picture", name);
  const button = make("button", { className: "picture", title: "Enlarge", onclick: () => enlarge(src) }, image);
  image.alt = name;
  image.onload = () => isOwn && state.draw();
  image.onerror = () => {
    button.replaceWith(missing("picture", name));
    if (isOwn) state.draw();
  };
  return button;
}

/** @type {(src: string | null, properties: object) => HTMLAudioElement} */
export function player(src, properties) {
  const audio = make("audio", { src, controls: true, ...properties });
  // A player that keeps the focus after a click would swallow the keys that answer.
  for (const event of ["play", "pause", "seeked", "volumechange"]) audio.addEventListener(event, () => audio.blur());
  audio.addEventListener("focus", () => audio.matches(":hover") && setTimeout(() => audio.blur()));
  audio.addEventListener("play", () => document.querySelectorAll("audio").forEach((other) => other === audio || other.pause()));
  return audio;
}

/** @param {{width: number, height: number, pixels: string}} spectrogram */
function painted({ width, height, pixels }) {
  const canvas = make("canvas", { width, height, role: "img", ariaLabel: "Spectrogram" });
  const image = new ImageData(width, height);
  [...atob(pixels)].forEach((letter, place) => {
    const level = letter.charCodeAt(0) / 255;
    image.data.set([330 * level ** 1.5, 250 * level ** 3, 40 + 420 * level * (1 - level), 255], 4 * place);
  });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

/** @param {Sound} clip */
export function sound({ name, src, start, spectrogram }) {
  if (!spectrogram) return missing("recording", name);
  const { seconds, hertz } = spectrogram;
  const place = typeof start === "number" ? `, from ${start.toFixed(2)} to ${(start + seconds).toFixed(2)} s` : "";
  const caption = make("small", { dir: "auto" }, `${name}${place} · ${seconds.toFixed(2)} s · 0 to ${hertz / 1000} kHz`);
  const audio = player(src, { autoplay: true });
  audio.onloadedmetadata = () => {
    if (audio.duration < seconds - 1) caption.append(` · this page holds only its first ${Math.round(audio.duration)} s`);
  };
  return make("div", {}, painted(spectrogram), audio, caption);
}

export function playOrEnlarge() {
  const audio = $("content").querySelector("audio");
  if (!audio) $("content").querySelector(".picture")?.click();
  else if (audio.paused) audio.play().catch(() => null);
  else audio.pause();
}
