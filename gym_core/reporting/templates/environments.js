
// The table of environments: search, sort, and a row that opens.
const section = document.getElementById("environments"), table = section.querySelector("table");
const search = section.querySelector("input"), rest = section.querySelector(".more");
let entries = [...table.tBodies], listed = 20;

function list() {
  const wanted = search.value.trim().toLowerCase();
  const found = entries.filter((entry) => entry.dataset.id.toLowerCase().includes(wanted));
  const shown = new Set(found.slice(0, listed));
  entries.forEach((entry) => (entry.hidden = !shown.has(entry)));
  rest.hidden = found.length === shown.size;
  rest.textContent = `Show all ${figures(found.length)}`;
}

function sortBy(heading, order = heading.ariaSort === "ascending" ? "descending" : "ascending") {
  const sign = order === "ascending" ? 1 : -1, column = heading.cellIndex;
  const numberOf = (entry) => Number(entry.rows[0].cells[column].dataset.number);
  [...heading.parentNode.cells].forEach((each) => (each.ariaSort = null));
  heading.ariaSort = order;
  entries.sort((one, other) => {
    if (!column) return sign * one.dataset.id.localeCompare(other.dataset.id);
    const [a, b] = [numberOf(one), numberOf(other)];
    return isNaN(a) - isNaN(b) || sign * (a - b) || 0;
  });
  table.append(...entries);
  list();
}

function toggleRow(entry, sample = groups.find((group) => group.id === entry.dataset.id)) {
  const open = entry.rows.length === 1, { id } = entry.dataset;
  entry.querySelector("button").ariaExpanded = open;
  if (!open) return entry.rows[1].remove();
  entry.sample = sample;
  const details = make("div", {}, document.importNode(entry.querySelector("template").content, true));
  if (sample) details.append(groupOf(sample), button("Browse its rollouts", () => browse(id)));
  details.querySelectorAll("figure.plot").forEach(enliven);
  entry.append(make("tr", {}, make("td", { className: "opened", colSpan: entry.rows[0].cells.length }, details)));
}

[...table.tHead.rows[0].cells].forEach((heading) => (heading.onclick = () => sortBy(heading)));
entries.forEach((entry) => (entry.rows[0].onclick = () => toggleRow(entry)));
search.oninput = list;
rest.onclick = () => ((listed = Infinity), list());
list();
if (entries.length === 1) toggleRow(entries[0]);
