// One part's pictures and tables, and what the reader has chosen in them.

const SIZES = [30, 100, 500];

class Explorer {
  constructor(part) {
    this.part = part;
    this.chosen = { gene: null, edge: null, module: 0 };
    this.panel = new GenePanel(part, this);
    this.setUpNetworks();

    const mount = (id, draw) => (part.byId(id) ? picture(part.byId(id), draw) : () => {});
    this.drawPair = mount("pair", (width) => drawPair(part, this.pictured, width));
    this.drawModule = mount("module", (width) => drawModule(part, this.chosen.module, width));
    this.drawHeatMap = mount("heat", (width) => drawHeatMap(part, width));
    this.drawQuantiles = mount("qq", (width) => drawQuantiles(part, width));

    // Under the keyboard the page keeps still, so that the row with the focus stays in view.
    const reveal = (id, byPointer) => byPointer && part.byId(id).scrollIntoView({ block: "nearest" });
    const table = (id, make, activate) => part.byId(id) && make(part, activate);
    this.tables = {
      edges: table("edges", edgeTable, (edge, byPointer) => {
        this.chooseEdge(edge);
        reveal("pair", byPointer);
      }),
      hubs: table("hubs", geneTable, (gene) => {
        this.chooseGene(gene, true);
        this.visit("gene", "network-section");
      }),
      modules: table("modules", moduleTable, (row, byPointer) => {
        this.chooseModule(row.index);
        reveal("module", byPointer);
      }),
      sets: table("sets", setTable),
    };
  }

  setUpNetworks() {
    const { part } = this;
    const option = (value, words) => element("option", { value }, words);
    this.menu = part.byId("subject");
    this.aroundGene = option("gene:", "");
    this.menu.append(
      ...SIZES.map((most) => option(`leading:${most}`, `The strongest ${most} changes`)),
      this.aroundGene,
      ...range(part.modules?.pictures.length ?? 0).map((index) => option(`module:${index}`, `Module ${part.moduleRows[index].module}`)),
    );
    this.menu.value = `leading:${SIZES[1]}`;
    this.menu.onchange = () => {
      this.setScene();
      this.chooseGene(this.menu.value === this.aroundGene.value ? this.chosen.gene : null);
    };
    const present = [["network", drawChanges], ["groups", drawGroups]].filter(([id]) => part.byId(id));
    this.networks = present.map(([id, draw]) => {
      const holder = part.byId(id);
      const choose = (gene) => this.chooseGene(gene === this.chosen.gene ? null : gene);
      allowDragging(holder, (gene) => this.scene.places.get(gene), () => this.drawNetworks(), choose);
      holder.addEventListener("click", ({ target }) => {
        const index = target.closest("[data-edge]")?.dataset.edge;
        if (index) this.visitEdge(part.held[index]);
      });
      return picture(holder, (width, isSaved) => draw(part, this.scene, isSaved ? {} : this.selection, width));
    });
  }

  // In a gene's own network there is nothing to fade.
  get selection() {
    return this.menu.value === `gene:${this.chosen.gene}` ? { edge: this.chosen.edge } : this.chosen;
  }

  get pictured() {
    return this.chosen.edge ?? this.part.listed[0] ?? this.part.held[0];
  }

  // Draws everything that depends on the question.
  update() {
    this.setScene();
    this.chooseGene(this.chosen.gene);
    this.drawPair();
    this.drawQuantiles();
    for (const table of Object.values(this.tables)) table?.update();
    if (!this.part.byId("heat").hasChildNodes()) {
      this.drawHeatMap();
      this.drawModule();
      this.tables.modules?.mark(this.part.moduleRows[0]);
    }
  }

  setScene() {
    const [kind, which] = this.menu.value.split(":");
    this.scene = { leading: leadingScene, gene: geneScene, module: moduleScene }[kind](this.part, Number(which));
  }

  drawNetworks() {
    for (const draw of this.networks) draw();
  }

  // `alone` turns the networks to the gene's own, or back from it.
  chooseGene(gene, alone = false) {
    const wasAround = this.menu.value === this.aroundGene.value;
    this.chosen.gene = gene;
    if (gene !== null) Object.assign(this.aroundGene, { value: `gene:${gene}`, text: `Around ${data.names[gene]}` });
    this.aroundGene.hidden = gene === null;
    if (gene === null ? wasAround : alone || wasAround) {
      this.menu.value = gene === null ? `leading:${SIZES[1]}` : this.aroundGene.value;
      this.setScene();
    }
    this.drawNetworks();
    this.panel.show(gene, this.scene.places.keys());
  }

  chooseEdge(edge) {
    this.chosen.edge = edge;
    this.tables.edges.mark(edge);
    this.drawPair();
    this.drawNetworks();
  }

  chooseModule(index) {
    if (!this.part.modules.pictures[index]) return;
    this.chosen.module = index;
    this.tables.modules.mark(this.part.moduleRows[index]);
    this.drawModule();
    this.menu.value = `module:${index}`;
    this.menu.onchange();
  }

  visitEdge(edge) {
    this.chooseEdge(edge);
    this.visit("pair", "pair");
  }

  // Takes the reader to another section, and the keyboard's focus with them.
  visit(focused, shown) {
    this.part.byId(focused).focus({ preventScroll: true });
    this.part.byId(shown).scrollIntoView({ block: "start" });
  }
}
