// A dialog that asks for a class.
import { $, make } from "review/dom";
import { classMatches, isNewName, matching, tidied } from "review/search";

const MOST_SHOWN = 50;

/** Gives null if it is cancelled. @type {(question: string, except?: string) => Promise<string | null>} */
export function pickClass(question, except) {
  const dialog = $("picker");
  return new Promise((resolve) => {
    /** @type {(name: string, remark?: string) => HTMLElement} */
    const button = (name, remark) => {
      const onclick = () => {
        resolve(name);
        dialog.close();
      };
      return make("button", { className: "option", onclick }, make("bdi", {}, name), remark ? make("em", {}, remark) : null);
    };
    const draw = () => {
      const typed = tidied($("picker-search").value);
      const found = matching(typed, classMatches().filter(({ title }) => title !== except));
      const buttons = found.slice(0, MOST_SHOWN).map(({ title }) => button(title, except && "merge into it"));
      const isNew = except ? typed && typed !== except && !found.some(({ title }) => title === typed) : isNewName(typed, found);
      // To rename, Enter takes the new name; to label, it takes a class that exists.
      if (isNew && except) buttons.unshift(button(typed, "new name"));
      else if (isNew) buttons.push(button(typed, "add as a new class"));
      $("picker-classes").replaceChildren(...buttons);
    };
    $("picker-question").textContent = question;
    Object.assign($("picker-search"), { value: "", oninput: draw });
    $("picker-search").onkeydown = (/** @type {KeyboardEvent} */ event) => {
      if (event.key !== "Enter" || event.isComposing || !$("picker-search").value.trim()) return;
      event.preventDefault();
      $("picker-classes").firstElementChild?.click();
    };
    $("picker-cancel").onclick = () => dialog.close();
    dialog.onclose = () => dialog.open || resolve(null);
    draw();
    dialog.showModal();
  });
}
