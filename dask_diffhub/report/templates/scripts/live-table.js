// A table that follows the reader's question, and that can be filtered, sorted and saved.

const FIRST_ROWS = 15;
const MORE_ROWS = 100;

// A column has a `value(row)`. One with a `name` goes into the CSV file, and one with a `heading` onto the page,
// as `show(value, row)` or as text.
class LiveTable {
  // `rows(matches, choice)` gives the rows for the filters, and `note(choice)` may remark on them.
  // `choices` are the entries of a menu, and `activate(row, byPointer)` answers a click or the Enter key.
  constructor(holder, { file, filter, columns, rows, choices, note, style, activate }) {
    Object.assign(this, { columns, rows, note, style, activate, most: FIRST_ROWS });
    const refilter = () => this.update();
    this.filter = element("input", { type: "search", placeholder: filter, ariaLabel: filter, oninput: refilter });
    const options = Object.entries(choices ?? {}).map(([value, words]) => element("option", { value }, words));
    this.menu = element("select", { ariaLabel: "Kind of change", hidden: !choices, onchange: refilter }, ...options);
    const download = button(() => this.save(file), "Download CSV");

    this.shown = columns.filter((column) => column.heading);
    const headings = this.shown.map((column) => {
      const cell = element("th", { scope: "col", className: column.show ? "" : "text" });
      const sort = () => {
        this.order = { column, direction: turnSorting(cell) };
        this.update();
      };
      // A group's name may be long, and breaks best after its own separators.
      const pieces = column.heading.split(/(?<=[:_/])/).flatMap((piece) => [piece, element("wbr")]);
      cell.append(Object.assign(button(sort, ...pieces), { title: column.hint ?? "" }));
      return cell;
    });
    this.body = element("tbody");
    this.count = element("span", { className: "aside", role: "status" });
    this.more = button(() => this.showMore(), "Show more");
    const table = element("table", { style: `--columns: ${headings.length}` }, element("thead", {}, element("tr", {}, ...headings)), this.body);
    holder.append(
      element("div", { className: "tools filters" }, this.filter, this.menu, download),
      element("div", { className: "card sideways", tabIndex: 0 }, table),
      element("div", { className: "tools below" }, this.count, this.more),
    );
  }

  update() {
    const terms = this.filter.value.toLowerCase().split(",").map((term) => term.trim()).filter(Boolean);
    const matches = (name) => !terms.length || terms.some((term) => name.toLowerCase().includes(term));
    this.current = this.rows(matches, this.menu.value);
    if (this.order) {
      const { column, direction } = this.order;
      this.current = this.current.toSorted((a, b) => compareCells(column.value(a), column.value(b), direction));
    }
    this.body.replaceChildren(...this.current.slice(0, this.most).map((row) => this.rowElement(row)));
    const [visible, all] = [this.body.rows.length, this.current.length];
    const rows = visible < all ? `${whole(visible)} of ${counted(all, "row")}` : counted(all, "row");
    this.count.textContent = `${rows}. ${this.note?.(this.menu.value) ?? ""}`;
    this.more.hidden = visible === all;
    this.mark(this.marked);
  }

  rowElement(row) {
    const cells = this.shown.map(({ value, show, decorate }) => {
      const cell = element("td", { className: show ? "" : "text" }, show ? show(value(row), row) : (value(row) ?? "–"));
      decorate?.(cell, row);
      return cell;
    });
    const made = element("tr", { className: this.style?.(row) ?? "" }, ...cells);
    if (this.activate) {
      made.tabIndex = 0;
      made.onclick = () => this.activate(row, true);
      made.onkeydown = (event) => event.key === "Enter" && this.activate(row, false);
    }
    return made;
  }

  // The rows stay in place, so the keyboard's focus does too.
  mark(row) {
    this.marked = row;
    for (const own of this.body.rows) own.classList.toggle("chosen", this.current[own.sectionRowIndex] === row);
  }

  showMore() {
    const first = this.body.rows.length;
    this.most = first + MORE_ROWS;
    this.update();
    // The button has moved far down, or is gone, so the focus goes on from the first new row.
    const row = this.body.rows[first];
    if (!this.activate) row.tabIndex = -1;
    row.focus({ preventScroll: true });
  }

  save(file) {
    const columns = this.columns.filter((column) => column.name);
    const tidy = (value) => (typeof value === "number" && !Number.isInteger(value) ? Number(value.toPrecision(5)) : value);
    const rows = this.current.map((row) => columns.map((column) => tidy(column.value(row))));
    saveCsv(file, [columns.map((column) => column.name), ...rows]);
  }
}
