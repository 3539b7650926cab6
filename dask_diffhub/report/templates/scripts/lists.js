// The tables of edges, genes, modules, sets and contrasts. Their CSV files have the columns of the files beside the page.

const field = (name, heading, show, hint) => ({ name, heading, show, hint, value: (row) => row[name] });
const byGene = () => `Filter by ${data.noun}`;
const passingStyle = (row) => (passes(row.from) ? "found" : "unlisted");

function edgeTable(part, activate) {
  const knowsDirect = "directFrom" in part.edges;
  const end = (which) => ({ name: `node_${which}`, heading: capitalized(data.noun), value: (edge) => data.names[edge[which]] });
  const columns = [
    end("a"),
    end("b"),
    {
      name: "change",
      heading: `In ${part.sides[1]}`,
      value: (edge) => part.kind(edge),
      decorate: (cell, edge) => cell.prepend(dot(part.colour(edge))),
    },
    knowsDirect && {
      name: "direct",
      heading: "Direct",
      hint: "Whether the pair is also listed among the direct edges",
      value: (edge) => (part.isDirect(edge) ? "shown" : "not shown"),
    },
    ...part.edges.inGroups.map(([group, name]) =>
      field(name, `${part.plain ? "r" : "ρ"} ${group}`, fixed, part.plain ? "Correlation" : "Partial correlation"),
    ),
    field("delta", "Δ", (value) => digits(value), `The change: ${part.comparison}`),
    field("se"),
    {
      name: "lower",
      heading: "Interval",
      hint: "For this pair alone",
      value: (edge) => part.interval(edge)[0],
      show: (_, edge) => part.interval(edge).map((value) => digits(value)).join(" to "),
    },
    { name: "upper", value: (edge) => part.interval(edge)[1] },
    { name: "z", heading: "z", hint: "Δ over its standard error", value: (edge) => edge.delta / edge.se, show: fixed },
    field("p_value", "p", pValue, "For this pair alone"),
    part.hasBounds && field("p_fwer", "Family-wise p", pValue, "Corrected for all pairs"),
    field("q_value", "q", pValue, "The least false discovery rate at which it is listed"),
  ];
  const keeps = (choice) => (edge) => {
    if (choice === "leads" || (choice === "" && !part.list.count)) return !part.isListed(edge);
    return part.isListed(edge) && (choice === "" || choice === edge.change || (choice === "direct" && part.isDirect(edge)));
  };
  const note = (choice) => {
    if (choice === "leads" || (choice === "" && !part.list.count)) return "These are leads. None is significant.";
    const [held, all] = [part.listed.length, part.list.count];
    const cut = held < all ? `This page holds ${whole(held)} of the ${whole(all)}, the strongest among them; edges.csv has more. ` : "";
    return `${cut}The intervals have ${confidence()} confidence.`;
  };
  return new LiveTable(part.byId("edges"), {
    file: `${part.prefix}edges.csv`,
    filter: byGene(),
    columns: columns.filter(Boolean),
    choices: {
      "": "All changes",
      ...Object.fromEntries(part.edges.kinds.map((kind) => [kind, capitalized(kind)])),
      ...(knowsDirect && { direct: "Shown to be direct" }),
      leads: "Leads, not significant",
    },
    rows: (matches, choice) =>
      part.held.filter(keeps(choice)).filter(({ a, b }) => matches(data.names[a]) || matches(data.names[b])),
    style: (edge) => (part.isListed(edge) ? "" : "unlisted"),
    note,
    activate,
  });
}

function geneTable(part, activate) {
  const stored = (name, heading, show, hint) => ({ name, heading, show, hint, value: (gene) => part.genes[name][gene] });
  const threeDigits = (value) => digits(value);
  const [x, y] = part.sides;
  let longest;
  const bar = (cell, gene) => {
    const style = `width: ${(100 * part.bound(gene)) / longest}%; ${part.isHub(gene) ? `background: ${data.style.hub}` : ""}`;
    cell.append(element("span", { className: "track" }, element("span", { className: "bar", style })));
  };
  return new LiveTable(part.byId("hubs"), {
    file: `${part.prefix}hubs.csv`,
    filter: byGene(),
    columns: [
      { name: "node", heading: capitalized(data.noun), value: (gene) => data.names[gene] },
      { name: "degree_bound", heading: `Changed ${part.edgeNoun}s, at least`, value: (gene) => part.bound(gene), show: whole, decorate: bar },
      { ...(data.contrasts.length > 1 && { name: "hub_in", heading: "A hub in" }), value: (gene) => part.hubIn(gene) },
      { name: "in_list", heading: "In the list", value: (gene) => part.list.ofGene[gene], show: whole },
      { name: "degree", value: (gene) => part.lists.fwer[question.level].ofGene[gene] },
      {
        ...stored("p_node", "Family-wise p", null, "For: none of its pairs changed"),
        value: (gene) => (part.genes.tested[gene] ? part.genes.p_node[gene] : null),
        show: (value) => (value === null ? "not tested" : pValue(value)),
      },
      stored("score", "Score", fixed, "Its summed evidence, in standard deviations"),
      {
        ...stored("variance_ratio", "Variance ratio", threeDigits, `${y} over ${x}`),
        decorate: (cell, gene) => cell.classList.toggle("warning", part.genes.rescaled[gene]),
      },
      stored("mean_x", `Mean in ${x}`, threeDigits, "Before any transform"),
      stored("mean_y", `Mean in ${y}`, threeDigits, "Before any transform"),
    ],
    rows: (matches) => {
      const { ranking } = part;
      longest = Math.max(1, part.bound(ranking[0]));
      return ranking.filter((gene) => matches(data.names[gene]));
    },
    style: (gene) => (part.isHub(gene) ? "found" : ""),
    activate,
  });
}

function moduleTable(part, activate) {
  const names = (row) => row.genes.map((gene) => data.names[gene]);
  const columns = [
    field("module", "Module"),
    field("size", `${capitalized(data.noun)}s`, whole),
    field("r_x", `Mean r ${part.sides[0]}`, fixed),
    field("r_y", `Mean r ${part.sides[1]}`, fixed),
    field("p_value"),
    field("p_fwer", "Family-wise p", pValue, "Corrected for all modules"),
    {
      name: "leading_genes",
      heading: `Leading ${data.noun}s`,
      hint: "Their mean correlation with the rest changed most",
      value: (row) => names(row).slice(0, 5).join("; "),
    },
    field("best_set", part.sets && "Most like the set"),
    field("shared_genes", part.sets && "Shared", whole),
    { name: "genes", value: (row) => names(row).join("; ") },
  ];
  const rows = (matches) => part.moduleRows.filter((row) => names(row).some(matches));
  return new LiveTable(part.byId("modules"), { file: "modules.csv", filter: byGene(), columns, rows, style: passingStyle, activate });
}

function setTable(part) {
  const all = records(part.sets);
  return new LiveTable(part.byId("sets"), {
    file: `${part.prefix}sets.csv`,
    filter: "Filter by name",
    columns: [
      field("gene_set", "Set"),
      field("genes", `${capitalized(data.noun)}s`, whole),
      field("pairs", "Pairs", whole),
      field("p_value", "p", pValue),
      field("p_fwer", "Family-wise p", pValue),
    ],
    rows: (matches) => all.filter((row) => matches(row.gene_set)),
    style: passingStyle,
  });
}

// A row is the position of a contrast.
function contrastTable(holder, activate) {
  const targets = parts.filter((part) => part.contrast === data.contrasts[0]);
  const columns = targets.flatMap(({ plain, hasBounds, moduleRows }) => {
    const partOf = (row) => parts.find((part) => part.plain === plain && part.contrast === data.contrasts[row]);
    const column = (heading, value, show) => ({ name: heading, heading, value: (row) => value(partOf(row)), show });
    const hubs = (part) => {
      const names = part.hubs.map((gene) => data.names[gene]);
      return names.slice(0, 3).join(", ") + (names.length > 3 ? ` and ${whole(names.length - 3)} more` : "") || null;
    };
    return [
      moduleRows.length && column("Modules", (part) => part.moduleRows.filter((row) => passes(row.from)).length, whole),
      column(plain ? "Correlations" : "Direct edges", (part) => part.list.count, whole),
      hasBounds && column(plain ? "Hubs of co-expression" : "Hubs of direct edges", hubs),
    ].filter(Boolean);
  });
  return new LiveTable(holder, {
    file: "contrasts.csv",
    filter: "Filter by group",
    columns: [{ name: "contrast", heading: "Contrast", value: (row) => data.contrasts[row] }, ...columns],
    rows: (matches) => range(data.contrasts.length).filter((row) => matches(data.contrasts[row])),
    activate,
  });
}
