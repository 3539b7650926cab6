// The reader's question, and the tiles, sentences and methods that follow it.

const byId = (id) => document.getElementById(id);
const explorers = [];

const tile = (value, label) =>
  element("div", { className: "tile" }, element("div", { className: "value" }, value), element("div", { className: "label" }, label));

const listVerb = () => (question.control === "none" ? "passed" : "changed");

function* tilesOf(part, isAlone) {
  const { count, cutShort } = part.list;
  if (part.moduleRows.length) {
    const changed = part.moduleRows.filter((row) => passes(row.from)).length;
    yield tile(counted(changed, "module"), `changed, of ${whole(part.moduleRows.length)}`);
  }
  if (part.plain && part.hasBounds) {
    yield tile(counted(part.genes.from.filter(passes).length, data.noun), "with changed correlations");
  }
  const verb = `${cutShort ? "or more " : ""}${listVerb()}${question.control === "none" ? " uncorrected" : ""}`;
  yield tile(counted(count, part.plain ? "pair" : "direct edge"), `${verb}, of ${whole(part.tested)} tested`);
  const hubs = part.plain ? [] : part.hubs;
  if (part.hasBounds && !part.plain && (hubs.length || isAlone)) {
    const value = hubs.length === 1 ? `Hub: ${data.names[hubs[0]]}` : hubs.length ? counted(hubs.length, "hub") : "No hub";
    yield tile(value, `with more than ${counted(question.k, "changed direct edge")}`);
  }
}

function* tiles(parts) {
  const { tested, pairs } = parts.at(-1);
  if (tested < pairs / 2) {
    const headline = tile(`Only ${Math.floor((100 * tested) / pairs)}%`, "of the pairs could be tested");
    headline.classList.add("alarm");
    yield headline;
  }
  if (data.overall && tested) {
    yield tile(passes(data.overall.from) ? "They differ" : "Not shown to differ", `as whole networks, p\u00a0=\u00a0${pValue(data.overall.p)}`);
  }
  for (const part of parts) yield* tilesOf(part, parts.length === 1);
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
  const { level, control, k } = byId("question").elements;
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
  byId("tiles").replaceChildren(...tiles(explorers.map(({ part }) => part)));
  for (const explorer of explorers) {
    fill(explorer.part.byId("part"), { list: listSentence(explorer.part) });
    explorer.update();
  }
}

async function copyMethods() {
  await navigator.clipboard.writeText(`${byId("methods").innerText}\n\n${byId("references").innerText}`);
  byId("copied").textContent = "Copied.";
}

async function start() {
  data = await unpack(byId("data").textContent);
  explorers.push(...data.parts.map((given) => new Explorer(new Part(given))));
  const form = byId("question");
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
