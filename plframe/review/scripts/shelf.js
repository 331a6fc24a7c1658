// What the browser keeps. Each entry has a key of its own, so that two tabs cannot write over each other's.

export class Shelf {
  /** @param {string} prefix */
  constructor(prefix) {
    this.prefix = prefix;
    /** For a browser that refuses to keep anything. */
    this.spare = new Map();
  }

  /** @param {string} name */
  get(name) {
    try {
      return this.spare.get(name) ?? JSON.parse(localStorage.getItem(this.prefix + name) ?? "null");
    } catch {
      return null;
    }
  }

  /** @type {(name: string, value: unknown) => void} */
  set(name, value) {
    this.spare.delete(name);
    try {
      if (value) localStorage.setItem(this.prefix + name, JSON.stringify(value));
      else localStorage.removeItem(this.prefix + name);
    } catch {
      if (value) this.spare.set(name, value);
    }
  }

  /** @returns {string[]} */
  names() {
    /** @type {string[]} */
    let kept = [];
    try {
      kept = Object.keys(localStorage).filter((key) => key.startsWith(this.prefix));
    } catch {
      // Then all of them are in `spare`.
    }
    return [...new Set([...kept.map((key) => key.slice(this.prefix.length)), ...this.spare.keys()])];
  }

  /** Ask before the page is left, if that would lose anything. */
  guard() {
    window.addEventListener("beforeunload", (event) => this.spare.size && event.preventDefault());
    return this;
  }
}
