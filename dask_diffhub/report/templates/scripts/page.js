// The reader's question, and the tiles, sentences and methods that follow it.

const byId = (id) => document.getElementById(id);
// Each part gets its explorer when it is first shown.
const explorers = [];
let overview;

const tile = (value, label) =>
  element("div", { className: "tile" }, element("div", { className: "value" }, value), element("div", { className: "label" }, label));

const listVerb = () => (question.control === "none" ? "passed" : "changed");

// `own` are one target's parts, whose counts are summed over the contrasts.
function* tilesOf(own, isAlone) {
  const [{ plain, hasBounds, moduleRows }] = own;
  const distinct = (values) => [...new Set(own.flatMap(values))];
  const sum = (value) => own.reduce((total, part) => total + value(part), 0);
  const anywhere = own.length > 1 ? " in some contrast" : "";
  if (moduleRows.length) {
    const changed = distinct((part) => part.moduleRows.filter((row) => passes(row.from)).map((row) => row.module));
    yield tile(counted(changed.length, "module"), `changed${anywhere}, of ${whole(moduleRows.length)}`);
  }
  if (plain && hasBounds) {
    const changed = distinct((part) => range(data.names.length).filter((gene) => passes(part.genes.from[gene])));
    yield tile(counted(changed.length, data.noun), `with changed correlations${anywhere}`);
  }
  const orMore = own.some((part) => part.list.cutShort) ? "or more " : "";
  const verb = `${orMore}${listVerb()}${question.control === "none" ? " uncorrected" : ""}`;
  const tested = `${whole(sum((part) => part.tested))} tested${own.length > 1 ? " in all contrasts" : ""}`;
  yield tile(counted(sum((part) => part.list.count), plain ? "pair" : "direct edge"), `${verb}, of ${tested}`);
  const hubs = plain ? [] : distinct((part) => part.hubs);
  if (hasBounds && !plain && (hubs.length || isAlone)) {
    const value = hubs.length === 1 ? `Hub: ${data.names[hubs[0]]}` : hubs.length ? counted(hubs.length, "hub") : "No hub";
    yield tile(value, `with more than ${counted(question.k, "changed direct edge")}${anywhere}`);
  }
}

function* tiles() {
  const { tested, pairs } = parts.at(-1);
  if (tested < pairs / 2) {
    const headline = tile(`Only ${Math.floor((100 * tested) / pairs)}%`, "of the pairs could be tested");
    headline.classList.add("alarm");
    yield headline;
  }
  if (data.overall && tested) {
    yield tile(passes(data.overall.from) ? "They differ" : "Not shown to differ", `as whole networks, p\u00a0=\u00a0${pValue(data.overall.p)}`);
  }
  const targets = [true, false].map((plain) => parts.filter((part) => part.plain === plain)).filter((own) => own.length);
  for (const own of targets) yield* tilesOf(own, targets.length === 1);
}

function listSentence(part) {
  const { count, kinds, cutShort } = part.list;
  if (!part.held.length) return "No pair could be estimated.";
  if (!count) return "No pair passed. Those shown came closest, but any one of them may be chance.";
  const each = Object.entries(kinds).map(([kind, own]) => `${whole(own)} ${kind}`).join(", ");
  return `${cutShort ? "At least " : ""}${counted(count, part.edgeNoun)} ${listVerb()} (${errorRate()}): ${each} in ${part.sides[1]}.`;
}

// Fills in the spans that the templates leave for words that depend on the question.
function fill(within, words) {
  for (const [name, value] of Object.entries(words)) {
    for (const span of within.querySelectorAll(`[data-says=${name}]`)) span.textContent = value;
  }
}

function answer() {
  const { contrast, level, control, k } = byId("question").elements;
  if (!k.validity.valid) return;
  Object.assign(question, { level: Number(level.value), control: control.value, k: k.valueAsNumber });
  const isAsRun = Object.entries(data.asked).every(([name, value]) => question[name] === value);
  document.body.classList.toggle("asked-anew", !isAsRun);

  const { decisions, references } = data.methods[question.control][question.level];
  fill(document, {
    k: question.k,
    confidence: confidence(),
    "family-wise": data.errorRates.fwer && errorRate("fwer"),
    decisions: decisions.replace("{k}", question.k),
  });
  byId("references").replaceChildren(...references.map((reference) => element("li", {}, reference)));
  byId("tiles").replaceChildren(...tiles());
  overview?.update();
  showContrast(Number(contrast.value));
}

function showContrast(number) {
  const isShown = (part) => part.contrast === data.contrasts[number];
  byId("question").elements.contrast.value = number;
  overview?.mark(number);
  for (const own of document.querySelectorAll("[data-part]")) own.hidden = !isShown(parts[own.dataset.part]);
  for (const [index, part] of parts.entries()) {
    if (!isShown(part)) continue;
    fill(part.byId("part"), { list: listSentence(part) });
    (explorers[index] ??= new Explorer(part)).update();
  }
}

async function copyMethods() {
  await navigator.clipboard.writeText(`${byId("methods").innerText}\n\n${byId("references").innerText}`);
  byId("copied").textContent = "Copied.";
}

const countAsRun = (part) =>
  part.lists[data.asked.control][data.asked.level].count + part.moduleRows.filter((row) => row.from <= data.asked.level).length;

async function start() {
  data = await unpack(byId("data").textContent);
  parts.push(...data.parts.map((given) => new Part(given)));
  if (byId("contrasts")) overview = contrastTable(byId("contrasts"), showContrast);
  const form = byId("question");
  // The page opens at the contrast with the most changes.
  const busiest = parts.reduce((best, part) => (countAsRun(part) > countAsRun(best) ? part : best));
  form.elements.contrast.options[data.contrasts.indexOf(busiest.contrast)].defaultSelected = true;
  form.oninput = answer;
  form.onsubmit = (event) => event.preventDefault();
  // The fields have their first values again only after the event.
  form.onreset = () => setTimeout(answer);
  // A browser that will not give a file the clipboard still lets the reader copy a selection.
  byId("copy").onclick = () => copyMethods().catch(() => getSelection().selectAllChildren(byId("methods")));
  answer();
  document.body.dataset.ready = "true";
}

start();
