// The data that page_data.py made, and what they answer to the reader's question.
// A gene is its position in `data.names`. A level is a position among the alphas on offer, and whatever has a
// `from` is significant from that level on.

let data;
// A Part for each target in each contrast.
const parts = [];
const question = { level: 0, control: "", k: 0 };

const bytesOf = (text) => Uint8Array.from(atob(text), (char) => char.charCodeAt(0));

async function unpack(text) {
  const stream = new Blob([bytesOf(text)]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

function records(columns) {
  const entries = Object.entries(columns);
  return entries[0][1].map((_, index) => {
    const record = { index };
    for (const [name, values] of entries) record[name] = values[index];
    return record;
  });
}

const passes = (from) => from <= question.level;
const confidence = () => data.confidences[question.level];
const errorRate = (control = question.control) => data.errorRates[control][question.level];
const touches = (edge, gene) => edge.a === gene || edge.b === gene;
const pairName = ({ a, b }) => `${data.names[a]} – ${data.names[b]}`;

const FEWEST_LEADS = 15;

// Co-expression or direct edges, in one contrast.
class Part {
  constructor(given) {
    Object.assign(this, given);
    // Strongest first: the top of every list, and each gene's nearest leads.
    this.held = records(given.edges.columns);
    this.moduleRows = given.modules ? records(given.modules.columns) : [];
    this.hasBounds = "bounds" in given.genes;
  }

  byId(id) {
    return document.getElementById(this.prefix + id);
  }

  // The whole list's counts, which also cover the edges that the page does not hold.
  get list() {
    return this.lists[question.control][question.level];
  }

  get listed() {
    return this.held.filter((edge) => this.isListed(edge));
  }

  isListed(edge) {
    return passes(this.edges.from[question.control][edge.index]);
  }

  isDirect(edge) {
    return passes(this.edges.directFrom?.[question.control][edge.index]);
  }

  kind(edge) {
    return this.isListed(edge) ? edge.change : data.style.unlisted;
  }

  colour(edge) {
    return data.style.kinds[this.kind(edge)];
  }

  interval(edge) {
    const reach = this.edges.reaches[question.level] * edge.se;
    return [edge.delta - reach, edge.delta + reach];
  }

  // The test's estimate for a pair in one group, if it has one.
  estimate(edge, group) {
    return edge[this.edges.inGroups.find(([name]) => name === group)?.[1]];
  }

  edgesOf(gene) {
    return this.held.filter((edge) => touches(edge, gene));
  }

  bound(gene) {
    return this.hasBounds ? this.genes.bounds[question.level][gene] : 0;
  }

  isHub(gene) {
    return this.bound(gene) > question.k;
  }

  // The contrasts in which a gene is a hub for this target, with its bound there.
  hubIn(gene) {
    const own = parts.filter((part) => part.plain === this.plain && part.isHub(gene));
    return own.map((part) => `${part.contrast} (at least ${whole(part.bound(gene))})`).join("; ");
  }

  // All analysed genes, in the order of hubs.csv.
  get ranking() {
    if (!this.hasBounds) return [];
    const { p_node, score } = this.genes;
    return range(data.names.length)
      .filter((gene) => p_node[gene] !== null)
      .sort((a, b) => this.bound(b) - this.bound(a) || p_node[a] - p_node[b] || score[b] - score[a]);
  }

  get hubs() {
    return this.ranking.filter((gene) => this.isHub(gene));
  }

  // The top of the list, and unlisted leads: those behind a hub's bound, or the best if none passed.
  leadingEdges(most) {
    const listed = this.listed;
    // Among correlations every hub has many such leads, which would bury the listed edges.
    const behindHubs = (this.plain ? [] : this.hubs.slice(0, 10)).flatMap((gene) =>
      this.edgesOf(gene).slice(0, Math.min(this.bound(gene), FEWEST_LEADS)),
    );
    const top = listed.length ? listed.slice(0, most) : this.held.slice(0, FEWEST_LEADS);
    return [...new Set([...top, ...behindHubs])].slice(0, most);
  }

  // For each group, the two genes' values in its samples. The page has them for the stronger pairs only.
  points(edge) {
    const { genes, edges, sizes } = this.samples;
    const ends = genes ? [genes[edge.a], genes[edge.b]] : edges[edge.index]?.ends;
    if (!ends?.every(Boolean)) return null;
    const [x, y] = ends.map(({ step, bytes }) => Array.from(new Int8Array(bytesOf(bytes).buffer), (n) => n * step));
    return sizes.map((size) => [x.splice(0, size), y.splice(0, size)]);
  }
}
