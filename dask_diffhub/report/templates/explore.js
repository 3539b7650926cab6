// Choosing a gene or an edge, in the network, the tables or the search box.

function markChosenEdge() {
  for (const each of byId("part").querySelectorAll("[data-edge]")) {
    each.classList.toggle("chosen", Number(each.dataset.edge) === chosen.edge);
  }
}

function chooseEdge(index, reveal = true) {
  chosen.edge = index;
  markChosenEdge();
  if (reveal) byId("close-up").scrollIntoView({ block: "nearest" });
  return Promise.all([drawResiduals(edges[index]), drawNetwork()]);
}

function partnerButton(edge, gene) {
  const button = element("button", data.names[edge.a + edge.b - gene], { type: "button" });
  button.dataset.edge = edge.index;
  button.prepend(element("i", "", { className: "dot", style: `background: ${data.colours[edge.kind]}` }));
  button.append(element("span", edge.kind));
  return button;
}

function geneButton(gene) {
  const button = element("button", data.names[gene], { type: "button" });
  button.dataset.gene = gene;
  if (data.genes.listed[gene]) button.append(element("span", counted(data.genes.listed[gene], "pair")));
  return button;
}

// The list and the bound are separate tests, so a gene can have a listed edge and yet a bound of 0.
function geneFacts(gene) {
  const [listed, tested] = [data.genes.listed[gene], data.genes.tested[gene]];
  if (!tested) return ["None of its pairs was tested, so nothing is known about it."];
  const facts = [`${listed || "None"} of its ${counted(tested, "tested pair")} ${listed > 1 ? "are" : "is"} in the list.`];
  if (!data.genes.degree_bound) return facts;
  const p = `p = ${digits(data.genes.p_node[gene], 2)}`;
  const together = bound(gene)
    ? `Taken together, its pairs show at least ${counted(bound(gene), `changed ${data.nouns.edge}`)} (${p}).`
    : `The separate test of all its pairs together shows no ${listed ? "more" : "change"} (${p}).`;
  return [...facts, together, `Variance ratio ${digits(data.genes.variance_ratio[gene])}.`];
}

function whyAbsent(wanted) {
  const entries = [...document.querySelectorAll("details[data-kind=gene]")];
  const names = (entry) => entry.lastElementChild.textContent.toLowerCase().split(/, | and [\d,]+ more$/);
  const entry = entries.find((each) => names(each).includes(wanted));
  return entry ? `It was left out: ${entry.dataset.reason}.` : `No ${data.nouns.node} of that name was analysed.`;
}

function chooseModule(index) {
  for (const row of byId("modules").tBodies[0].rows) row.classList.toggle("chosen", Number(row.dataset.module) === index);
  return drawModule(data.modules[index]);
}

function chooseGene(gene) {
  chosen.gene = gene;
  byId("hint").hidden = gene !== null;
  byId("gene").replaceChildren();
  if (gene === null) {
    byId("gene").append(...busiest(places.keys()).slice(0, 50).map(geneButton));
  } else {
    byId("gene").append(
      element("h3", data.names[gene] + (isHub(gene) ? ", a hub" : "")),
      element("p", geneFacts(gene).join(" ")),
      ...edges.filter((edge) => touches(edge, gene)).map((edge) => partnerButton(edge, gene)),
    );
    markChosenEdge();
  }
  return drawNetwork();
}

const lowered = data.names.map((name) => name.toLowerCase());

function search(text) {
  const wanted = text.trim().toLowerCase();
  const found = wanted ? [...lowered.keys()].filter((gene) => lowered[gene].includes(wanted)) : [];
  const exact = found.find((gene) => data.names[gene] === text) ?? found.find((gene) => lowered[gene] === wanted);
  byId("matches").replaceChildren(...found.slice(0, 12).map((gene) => element("option", "", { value: data.names[gene] })));
  chooseGene(exact ?? (found.length === 1 ? found[0] : null));
  if (wanted && !found.length) byId("gene").replaceChildren(element("p", whyAbsent(wanted)));
}

function activate({ target }) {
  const { edge, gene, module } = target.closest("[data-edge], [data-gene], [data-module]")?.dataset ?? {};
  if (module) {
    chooseModule(Number(module));
    byId("module-close-up").scrollIntoView({ block: "nearest" });
  }
  if (edge) chooseEdge(Number(edge));
  if (gene) {
    chooseGene(Number(gene));
    byId("network").scrollIntoView({ block: "nearest" });
  }
}

async function start() {
  if (data.modules.length) await chooseModule(0);
  await Promise.all([drawNetwork(), drawHeatMap(), drawQuantiles(), edges.length && drawResiduals(edges[0])]);
  const network = byId("network");
  network.on("plotly_click", ({ points: [point] }) => {
    if (point.data.name === "edges") chooseEdge(point.customdata);
    else chooseGene(point.customdata === chosen.gene ? null : point.customdata);
  });
  // Zooming into a crowd names more of its genes.
  if (crowded) network.on("plotly_relayout", drawNetwork);
  await chooseGene(null);
  // The plain wheel is for the page.
  network.addEventListener("wheel", (event) => event.ctrlKey || event.metaKey || event.stopPropagation(), true);

  byId("search").addEventListener("input", ({ target }) => search(target.value));
  byId("part").addEventListener("click", activate);
  byId("part").addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.target.matches("tr")) activate(event);
    if (event.key === "Escape") chooseGene(null);
  });
}
