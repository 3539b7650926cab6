// The search box beside the network, and what it says of a gene.

const MOST_BUTTONS = 40;

// The list and the bound are separate tests, so a gene can have a listed edge and yet a bound of 0.
function geneFacts(part, gene) {
  const [listed, tested] = [part.list.ofGene[gene], part.genes.tested[gene]];
  if (!tested) return whyLeftOut(data.names[gene].toLowerCase()) ?? "None of its pairs was tested, so nothing is known about it.";
  const facts = [`${listed ? whole(listed) : "None"} of its ${counted(tested, "tested pair")} ${listed > 1 ? "are" : "is"} in the list.`];
  if (part.hasBounds) {
    const [bound, p] = [part.bound(gene), `p = ${pValue(part.genes.p_node[gene])}`];
    facts.push(
      bound
        ? `Taken together, its pairs show at least ${counted(bound, `changed ${part.edgeNoun}`)} (${p}).`
        : `The separate test of all its pairs together shows no ${listed ? "more" : "change"} (${p}).`,
    );
  }
  if (data.contrasts.length > 1) facts.push(`It is a hub in ${part.hubIn(gene) || "no contrast"}.`);
  const module = part.moduleRows.find((row) => row.genes.includes(gene));
  return [...facts, ...(module ? [`It is in the module ${module.module}.`] : [])].join(" ");
}

function whyLeftOut(wanted) {
  const entry = data.leftOut.find(([name]) => name.toLowerCase() === wanted);
  return entry && `It was left out: ${entry[1]}.`;
}

class GenePanel {
  constructor(part, explorer) {
    Object.assign(this, { part, explorer, holder: part.byId("gene"), box: part.byId("search") });
    this.box.addEventListener("input", () => this.search());
  }

  // Parts of names count. A whole name, or the only match, is chosen at once.
  search() {
    const wanted = this.box.value.trim().toLowerCase();
    if (!wanted) return this.explorer.chooseGene(null, true);
    const found = range(data.names.length).filter((gene) => data.names[gene].toLowerCase().includes(wanted));
    const exact = found.find((gene) => data.names[gene] === this.box.value) ?? found.find((gene) => data.names[gene].toLowerCase() === wanted);
    const absent = data.leftOut.filter(([name]) => name.toLowerCase().includes(wanted));
    const chosen = exact ?? (found.length === 1 && !absent.length ? found[0] : null);
    this.explorer.chooseGene(chosen, true);
    const others = found.filter((gene) => gene !== chosen);
    if (chosen === null) this.holder.replaceChildren();
    else if (others.length) this.holder.append(element("h4", {}, "Other matches"));
    this.holder.append(
      ...absent.slice(0, 5).map(([name, reason]) => element("p", {}, `${name} was left out: ${reason}.`)),
      ...this.geneButtons(others),
    );
    if (!found.length && !absent.length) {
      this.holder.append(element("p", {}, `No ${data.noun} of that name was analysed. The section Data says which were taken.`));
    }
  }

  geneButtons(genes) {
    return busiestFirst(this.part, genes).slice(0, MOST_BUTTONS).map((gene) => {
      const listed = this.part.list.ofGene[gene];
      const choose = () => {
        this.explorer.chooseGene(gene, true);
        // The button is gone, so the focus goes to what has taken its place.
        this.holder.focus({ preventScroll: true });
      };
      return button(choose, data.names[gene], element("span", {}, listed ? counted(listed, "pair") : ""));
    });
  }

  edgeButtons(title, edges, gene) {
    const { part } = this;
    const own = edges.map((edge) => {
      const remark = part.isListed(edge) ? edge.change : `p = ${pValue(edge.p_value)}`;
      const choose = () => this.explorer.visitEdge(edge);
      return button(choose, dot(part.colour(edge)), data.names[edge.a + edge.b - gene], element("span", {}, remark));
    });
    return own.length ? [element("h4", {}, title), ...own] : [];
  }

  // Without a gene, it offers those of the picture.
  show(gene, pictured) {
    const { part } = this;
    if (gene === null) return this.holder.replaceChildren(...this.geneButtons(pictured));
    const edges = part.edgesOf(gene);
    this.holder.replaceChildren(
      element("h3", {}, data.names[gene] + (part.isHub(gene) ? ", a hub" : "")),
      element("p", {}, geneFacts(part, gene)),
      element("div", { className: "expression" }, drawExpression(gene, Math.min(420, this.holder.clientWidth)).finish()),
      ...this.edgeButtons("Changed", edges.filter((edge) => part.isListed(edge)).slice(0, MOST_BUTTONS), gene),
      ...this.edgeButtons("Nearest leads", edges.filter((edge) => !part.isListed(edge)).slice(0, data.style.leadsOfGene), gene),
    );
  }
}
