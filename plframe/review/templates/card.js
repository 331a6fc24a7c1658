// Drawing one row.
const pair = (term, value) => make("div", {}, make("dt", { dir: "auto" }, term), make("dd", { dir: "auto" }, value));
const titleOf = (card) => card.id ?? "Row " + card.row;

function enlarge(src) {
  $("enlarged").src = src;
  $("zoom").showModal();
}

function picture({ name, src }) {
  const missing = make("p", { className: "missing", dir: "auto" }, `The picture ${name} is missing or cannot be read.`);
  if (!src) return missing;
  const image = make("img", { src, alt: name, onclick: () => enlarge(src) });
  image.onerror = () => image.replaceWith(missing);
  return image;
}

function sound({ name, src, spectrogram }) {
  if (!spectrogram) return make("p", { className: "missing", dir: "auto" }, `The recording ${name} is missing or cannot be read.`);
  const { width, height, seconds, hertz } = spectrogram;
  const canvas = make("canvas", { width, height, role: "img", ariaLabel: "Spectrogram" });
  const image = new ImageData(width, height);
  [...atob(spectrogram.pixels)].forEach((letter, place) => {
    const level = letter.charCodeAt(0) / 255;
    image.data.set([330 * level ** 1.5, 250 * level ** 3, 40 + 420 * level * (1 - level), 255], 4 * place);
  });
  canvas.getContext("2d").putImageData(image, 0, 0);
  const caption = make("small", { dir: "auto" }, `${name} · ${seconds.toFixed(2)} s · 0 to ${hertz / 1000} kHz`);
  return make("div", {}, canvas, make("audio", { src, controls: true, autoplay: true }), caption);
}

function playOrEnlarge() {
  const audio = $("content").querySelector("audio");
  if (!audio) return $("content").querySelector("img")?.click();
  if (audio.paused) audio.play().catch(() => null);
  else audio.pause();
}

// With nine classes or fewer, each keeps its key. Classes that are digits are their own keys.
function keysOf(card) {
  const few = data.classes.length <= 9;
  const digits = few && data.classes.every((name) => /^\d$/.test(name));
  const names = few ? data.classes : card.options.slice(0, 9).map(([name]) => name);
  return new Map(names.map((name, place) => [digits ? name : String(place + 1), name]));
}

function option(card, names, title, { key, share, remark } = {}) {
  const said = picked ? { named: picked, denied: [] } : (desk.answerOf(card) ?? card.before);
  const button = make(
    "button",
    // The second click of a double one would answer the next row, unseen.
    { className: "option", onclick: (event) => event.detail > 1 || choose(names, event.shiftKey) },
    key ? make("kbd", {}, key) : null,
    make("bdi", {}, title),
    remark ? make("em", {}, remark) : null,
    typeof share === "number" ? make("span", { className: "share" }, Math.round(100 * share) + "%") : null,
  );
  button.style.setProperty("--share", 100 * (share ?? 0) + "%");
  button.setAttribute("aria-pressed", names.every((name) => Boolean(said?.named.includes(name))));
  button.classList.toggle("denied", names.every((name) => Boolean(said?.denied.includes(name))));
  return button;
}

function drawContent(card) {
  $("title").textContent = titleOf(card);
  $("mark").hidden = $("blind").hidden = !card.drawnFrom;
  $("content").replaceChildren(
    ...card.pictures.map(picture),
    ...card.sounds.map(sound),
    ...card.texts.flatMap(([name, text]) => [
      make("small", { dir: "auto" }, name),
      make("p", { className: "text", dir: "auto" }, text),
    ]),
    make("dl", {}, ...card.features.map(([name, value]) => pair(name, value))),
  );
  drawVotes(card.votes ?? []);
  drawSimilar(card.similar.map((row) => desk.examples[row]));
  const others = card.answers ?? [];
  $("others").replaceChildren(...others.map((each) => pair(inWords(each.said), each.reviewer)));
  $("others-part").hidden = !others.length;
}

function drawOptions(card) {
  const keys = new Map([...keysOf(card)].map(([key, name]) => [name, key]));
  const known = new Map(card.options.map(([name, share, remark]) => [name, { share, remark }]));
  const few = data.classes.length <= 9;
  const names = few ? data.classes : [...known.keys()];
  const candidate = (name) => (card.drawnFrom && few && card.candidates?.includes(name) ? "candidate" : null);
  const details = (name) => ({ ...known.get(name), remark: known.get(name)?.remark ?? candidate(name), key: keys.get(name) });
  $("options").replaceChildren(...names.map((name) => option(card, [name], name, details(name))));
  $("all-part").hidden = few && !data.groups.length;
  $("all-title").textContent = `All ${count(data.classes.length)} classes`;
  drawAllClasses(card);
}

function drawAllClasses(card) {
  $("all").replaceChildren(...(card && $("all-part").open ? allClasses(card) : []));
}

// Each class stands under the smallest of the taxonomy's names that holds it.
function allClasses(card) {
  const left = new Set(data.classes);
  const part = (title, names) => {
    const own = names.filter((name) => left.delete(name)).map((name) => option(card, [name], name));
    const heading = title === null ? null : option(card, names, title, { remark: `any of ${names.length}` });
    return make("div", { className: title === null ? "" : "group" }, heading, ...own);
  };
  return [...data.groups.map(([title, names]) => part(title, names)), part(null, [...left])];
}

function drawVotes(votes) {
  const voters = new Map();
  for (const [who, said] of votes) voters.set(inWords(said), [...(voters.get(inWords(said)) ?? []), who]);
  const ranked = [...voters].sort((a, b) => b[1].length - a[1].length);
  $("votes").replaceChildren(...ranked.map(([said, who]) => pair(said, who.join(", "))));
  $("votes-part").hidden = !votes.length;
}

function drawSimilar(examples) {
  const item = (example) =>
    make(
      "li",
      { title: titleOf(example) },
      make("b", {}, make("bdi", {}, example.label)),
      example.answered ? " (answered)" : null,
      ...example.pictures.map(picture),
      make("p", { dir: "auto" }, example.text || (example.pictures.length ? "" : titleOf(example))),
    );
  $("similar").replaceChildren(...examples.map(item));
  $("similar-part").hidden = !examples.length;
}
