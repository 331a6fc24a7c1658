// Classes: renaming, merging and removing them.
import { ask, call, messageOf, send } from "review/connection";
import { $, count, make } from "review/dom";
import { pickClass } from "review/picker";
import { state } from "review/state";

/** The rows in hand have the old names, so the page is loaded again. @type {(old: string, name: string | null) => Promise<void>} */
async function changeClass(old, name) {
  try {
    await send();
    await call("class", { old, new: name });
    location.reload();
  } catch (error) {
    $("class-outcome").textContent = messageOf(error);
  }
}

/** @param {string} old */
async function rename(old) {
  const name = await pickClass(`Type a new name for “${old}”, or choose a class to merge it into`, old);
  if (name === null) return;
  if (!state.classes.includes(name) || confirm(`Merge “${old}” into “${name}”, in all labels and answers?`)) await changeClass(old, name);
}

/** @param {string} name */
async function remove(name) {
  if (confirm(`Remove “${name}”, and take back the answers that name it?`)) await changeClass(name, null);
}

export async function drawClasses() {
  const overview = await ask("overview");
  /** @type {(name: string) => HTMLElement} */
  const line = (name) =>
    make(
      "tr",
      {},
      make("th", {}, make("bdi", {}, name)),
      make("td", {}, count(overview.counts[overview.classes.indexOf(name)] ?? 0)),
      make("td", {}, make("button", { onclick: () => rename(name) }, "Rename or merge…"), " ", make("button", { onclick: () => remove(name) }, "Remove…")),
    );
  $("class-list").replaceChildren(...state.classes.map(line));
}
