"use strict";
// What both forms of the page share. The user's text only ever reaches it as text nodes.
const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const count = (n) => n.toLocaleString("en");
const now = () => new Date().toISOString();
const percent = (share) => (100 * share).toFixed(1) + "%";

function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter((child) => child !== null));
  return node;
}

function trouble(text) {
  $("trouble").textContent = text;
  $("trouble").hidden = !text;
}

// An answer is {named, denied}: one of the named classes, or any class but the denied ones.
function inWords(said) {
  if (!said) return "any class";
  return said.named.length ? said.named.join(" or ") : said.denied.map((name) => "not " + name).join(", ");
}

function classesLeft(card, said) {
  if (said?.named.length) return said.named;
  const allowed = (name) => !said?.denied.includes(name);
  const candidates = (card.candidates ?? data.classes).filter(allowed);
  return candidates.length ? candidates : data.classes.filter(allowed);
}

// Each entry has a key of its own, so that two tabs cannot write over each other's.
class Shelf {
  constructor(prefix) {
    this.prefix = prefix;
    this.spare = new Map(); // for a browser that refuses to keep anything
  }

  get(name) {
    try {
      return this.spare.get(name) ?? JSON.parse(localStorage.getItem(this.prefix + name));
    } catch {
      return null;
    }
  }

  set(name, value) {
    this.spare.delete(name);
    try {
      if (value) localStorage.setItem(this.prefix + name, JSON.stringify(value));
      else localStorage.removeItem(this.prefix + name);
    } catch {
      if (value) this.spare.set(name, value);
    }
    window.onbeforeunload = this.spare.size ? (event) => event.preventDefault() : null;
  }

  names() {
    let kept = [];
    try {
      kept = Object.keys(localStorage).filter((key) => key.startsWith(this.prefix));
    } catch {
      // Then all of them are in `spare`.
    }
    return [...new Set([...kept.map((key) => key.slice(this.prefix.length)), ...this.spare.keys()])];
  }
}

function answerCell(said) {
  // A class may itself be named "not spam", and a name comes before any syntax.
  const taken = new Set(data.classes.map((name) => name.toLowerCase()));
  const denial = (name) => ["not ", "!", "! "].map((mark) => mark + name).find((text) => !taken.has(text.toLowerCase()));
  const parts = said.named.length ? said.named : said.denied.map(denial);
  return parts.length > 1 ? JSON.stringify(parts) : parts.join();
}

function save(name, blob) {
  make("a", { href: URL.createObjectURL(blob), download: name }).click();
}

function saveAnswers(entries) {
  // A spreadsheet would run some text as a formula. plframe takes the apostrophe off again.
  const cell = (value) => '"' + String(value ?? "").replace(/^(?=\s*[=+\-@]|[\t\r])/, "'").replaceAll('"', '""') + '"';
  const line = (id, ...cells) => (data.idColumn === null ? cells : [id, ...cells]).map(cell).join(",") + "\r\n";
  const header = line(data.idColumn, "input_row", "answer", "audit", "answered_at", "row_check", "drawn_from");
  const text = (entry) => (entry.said ? answerCell(entry.said) : "");
  const lines = entries.map((e) => line(e.id, e.row, text(e), Boolean(e.drawnFrom), e.at, e.check, e.drawnFrom));
  save("answers.csv", new Blob(["\ufeff", header, ...lines], { type: "text/csv" }));
}

const entryOf = ({ row, id, key, check, drawnFrom }, said) => ({ row, id, key, check, drawnFrom, said });
