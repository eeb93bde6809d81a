// Sorting, unfolding and downloading, for any table that is or will be on the page.

function sortBy(header) {
  const body = header.closest("table").tBodies[0];
  const numeric = header.classList.contains("number");
  const before = header.getAttribute("aria-sort");
  const descending = before ? before === "ascending" : numeric;
  for (const other of header.parentElement.cells) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", descending ? "descending" : "ascending");
  const cell = (row) => row.cells[header.cellIndex];
  const value = (row) => Number(cell(row).dataset.value) || 0;
  const alphabet = new Intl.Collator(undefined, { numeric: true });
  const order = numeric
    ? (a, b) => value(a) - value(b)
    : (a, b) => alphabet.compare(cell(a).textContent, cell(b).textContent);
  body.append(...[...body.rows].sort((a, b) => (descending ? order(b, a) : order(a, b))));
}

function unfold(button) {
  const table = button.closest(".table");
  const folded = table.querySelector("table").classList.toggle("folded");
  table.classList.toggle("open", !folded);
  button.setAttribute("aria-expanded", !folded);
  if (folded) button.scrollIntoView({ block: "nearest" });
}

function download(button) {
  const text = JSON.parse(button.nextElementSibling.textContent);
  // The byte-order mark tells spreadsheets that the text is UTF-8.
  const href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
  make("a", { href, download: `${button.dataset.csv}.csv` }).click();
}

document.addEventListener("click", ({ target }) => {
  const header = target.closest("th");
  if (header?.querySelector("[data-sort]")) sortBy(header);
  else if (target.closest("[data-unfold]")) unfold(target.closest("[data-unfold]"));
  else if (target.closest("[data-csv]")) download(target.closest("[data-csv]"));
});
