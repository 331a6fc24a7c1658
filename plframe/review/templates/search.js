// Finding a class, or a taxonomy's name, by typing.
const MOST_MATCHES = 8;
const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
let matches = [];
let active = 0;

function drawMatches(card) {
  const typed = $("search").value.trim().replace(/\s+/g, " ").normalize();
  const query = plain(typed);
  const every = [...data.classes.map((name) => [name, [name]]), ...data.groups];
  const rank = ([title]) => (plain(title) === query ? 0 : plain(title).startsWith(query) ? 1 : 2);
  const found = query ? every.filter(([title]) => query.split(" ").every((word) => plain(title).includes(word))) : [];
  matches = found.sort((a, b) => rank(a) - rank(b)).slice(0, MOST_MATCHES);
  const more = found.length - matches.length;
  const isNew = desk.canAddClasses && query && !found.some((each) => rank(each) === 0);
  if (isNew) matches.push([typed, [typed], "add as a new class"]);
  active = Math.min(active, Math.max(matches.length - 1, 0));
  const remarkOf = (names, own) => own ?? (names.length > 1 ? `any of ${names.length}` : null);
  const buttons = matches.map(([title, names, own]) => option(card, names, title, { remark: remarkOf(names, own) }));
  const remark = more ? `and ${more} more` : query && !matches.length ? "No class matches." : "";
  $("matches").replaceChildren(...buttons, make("div", { className: "quiet" }, remark));
  $("options").hidden = Boolean(query);
  $("search").placeholder = data.classes.length ? "Type to search the classes" : "Type the name of a class";
  buttons[active]?.classList.add("active");
  buttons[active]?.scrollIntoView({ block: "nearest" });
}

function searchKey(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.isComposing) return;
  if (event.key === "Escape") leaveSearch();
  else if (event.key === "Enter" && matches.length) choose(matches[active][1], event.shiftKey);
  else if (step && matches.length) {
    event.preventDefault();
    active = (active + step + matches.length) % matches.length;
    drawMatches(desk.cards[at]);
  }
}

function leaveSearch() {
  $("search").value = "";
  document.activeElement.blur();
  draw();
}
