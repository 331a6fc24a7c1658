// Making elements. The user's text only ever reaches the page as text nodes.

/** @type {(id: string) => any} */
export const $ = (id) => document.getElementById(id);

/**
 * @param {string} tag
 * @param {object} properties
 * @param {(Node | string | null)[]} children
 * @returns {any}
 */
export function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter((child) => child !== null));
  return node;
}

/** @param {number} n */
export const count = (n) => n.toLocaleString("en");

/** @type {(n: number, noun: string) => string} */
export const counted = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {number} share */
export const percent = (share) => (100 * share).toFixed(1) + "%";

/** @param {string} text */
export function showTrouble(text) {
  $("trouble").textContent = text;
  $("trouble").hidden = !text;
}

/** @type {(name: string, blob: Blob) => void} */
export function save(name, blob) {
  make("a", { href: URL.createObjectURL(blob), download: name }).click();
}
