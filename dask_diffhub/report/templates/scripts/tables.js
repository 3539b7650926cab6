// What all pages do with a table: sorting by a click on a heading, and saving as CSV.
"use strict";

// Marks the heading, and gives 1 for rising order or -1 for falling.
function turnSorting(heading) {
  const direction = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
  return direction;
}

const alphabet = new Intl.Collator("en", { numeric: true });

// Missing numbers go last either way.
function compareCells(a, b, direction) {
  if (typeof a === "string" || typeof b === "string") return direction * alphabet.compare(a ?? "", b ?? "");
  const isMissing = (value) => value === null || Number.isNaN(value);
  return isMissing(a) - isMissing(b) || direction * (a - b) || 0;
}

function saveFile(name, blob) {
  const link = Object.assign(document.createElement("a"), { download: name, href: URL.createObjectURL(blob) });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

// As in the files beside the page, text that a spreadsheet would run gets an apostrophe, and text beyond
// ASCII a byte order mark.
function saveCsv(name, rows) {
  const field = (value) => {
    if (typeof value !== "string") return value === null || Number.isNaN(value) ? "" : String(value);
    const safe = /^ *[=+\-@\t\r]/.test(value) ? `'${value}` : value;
    return /[",\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
  };
  const text = rows.map((row) => `${row.map(field).join(",")}\n`).join("");
  saveFile(name, new Blob([/[^\0-\x7f]/.test(text) ? "\ufeff" : "", text], { type: "text/csv" }));
}

// These tables come whole with the page.
for (const table of document.querySelectorAll("table.sortable")) {
  const valueOf = (cell) => ("value" in cell.dataset ? Number(cell.dataset.value) : cell.textContent);
  const [body] = table.tBodies;
  for (const heading of table.tHead.rows[0].cells) {
    heading.addEventListener("click", () => {
      const direction = turnSorting(heading);
      const key = (row) => valueOf(row.cells[heading.cellIndex]);
      body.append(...[...body.rows].sort((a, b) => compareCells(key(a), key(b), direction)));
    });
  }
  const bar = Object.assign(document.createElement("div"), { className: "tools" });
  bar.append(Object.assign(document.createElement("button"), { type: "button", textContent: "Download CSV" }));
  bar.firstChild.addEventListener("click", () =>
    saveCsv("table.csv", [...table.rows].map((row) => [...row.cells].map(valueOf))),
  );
  table.parentElement.after(bar);
}
