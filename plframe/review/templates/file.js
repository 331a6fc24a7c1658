// The page in a file: all its rows are here, and the browser keeps the answers.
const shelf = new Shelf(`plframe-review:${data.key}:`);

const desk = {
  cards: data.rows,
  examples: data.examples,
  canAddClasses: false,
  isWaiting: () => false,
  fetch() {},
  answerOf: (card) => shelf.get(String(card.row))?.said ?? null,

  answer(card, said) {
    // An answer that was first given beside the guess, on another page, is no audit's.
    const first = shelf.get(String(card.row)) ?? card;
    const check = card.drawnFrom || !first.drawnFrom ? card.check : first.check;
    shelf.set(String(card.row), said && { ...entryOf({ ...card, drawnFrom: first.drawnFrom, check }, said), at: now() });
    if (shelf.spare.size) trouble("This browser does not keep the answers. Download them before you leave.");
  },

  reset() {
    for (const name of shelf.names()) shelf.set(name, null);
  },

  drawStatus() {
    const done = this.cards.filter(isDone).length;
    Object.assign($("bar"), { max: this.cards.length || 1, value: done });
    $("progress").textContent = `${count(done)} of ${count(this.cards.length)} answered`;
    $("download").disabled = !shelf.names().length;
    const open = this.cards.length - done;
    $("summary").textContent = open ? `That was the last row. Still open: ${count(open)}.` : "Every row is answered.";
  },

  start() {
    window.addEventListener("storage", () => draw());
    $("download").onclick = () => {
      const entries = new Map(data.earlier.map((entry) => [entry.row, entry]));
      const last = this.cards.findLastIndex((card) => this.answerOf(card));
      for (const card of this.cards.slice(0, last + 1)) {
        // A skipped audit row is written too, so that the audit can say that it was.
        const entry = shelf.get(String(card.row)) ?? (card.drawnFrom && entryOf(card, null));
        if (entry) entries.set(card.row, entry);
      }
      const ofOtherPages = shelf.names().map((name) => shelf.get(name)).filter((entry) => !entries.has(entry.row));
      saveAnswers([...ofOtherPages, ...entries.values()]);
    };
  },
};
