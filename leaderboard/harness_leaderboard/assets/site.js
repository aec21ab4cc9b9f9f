// What every page shares: sorting and filtering tables, and loading data. Tables also show without JavaScript.
"use strict";

// A page opened from disk can't fetch, so each data file is a script that calls `receive`.
const loads = new Map();
const waiting = new Map();
window.receive = (path, data) => waiting.get(path)(data);

function load(path) {
  if (!loads.has(path)) {
    const start = (resolve, reject) => {
      waiting.set(path, resolve);
      const onerror = () => reject(new Error(`${path} is missing. Copy the site's whole folder.`));
      document.head.append(Object.assign(document.createElement("script"), { src: path, onerror }));
    };
    loads.set(path, new Promise(start));
  }
  return loads.get(path);
}

// From disk a browser ignores a link's `download` and opens the file, so a copy in memory is saved instead.
async function save(event) {
  event.preventDefault();
  const name = event.currentTarget.pathname.split("/").pop();
  const href = URL.createObjectURL(new Blob([(await load("data/downloads.js"))[name]]));
  Object.assign(document.createElement("a"), { href, download: name }).click();
}

const byName = new Intl.Collator(undefined, { numeric: true }).compare;

function sortBy(button) {
  const header = button.closest("th");
  const body = header.closest("table").tBodies[0];
  const flipped = { ascending: "descending", descending: "ascending" };
  const order = flipped[header.getAttribute("aria-sort")] ?? button.dataset.first;
  const sign = order === "ascending" ? 1 : -1;
  const at = header.cellIndex;
  const compare = (a, b) => {
    if (at === 0) return sign * byName(a.textContent.trim(), b.textContent.trim());
    const [x, y] = [a.dataset.sort, b.dataset.sort];
    // A cell with no score goes last in either order.
    return x && y ? sign * (x - y) : !x - !y;
  };
  body.append(...[...body.rows].sort((a, b) => compare(a.cells[at], b.cells[at])));
  for (const each of header.parentElement.cells) each.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", order);
}

function filter(form) {
  const table = document.getElementById(form.dataset.filters);
  const { rows, columns, checkpoints } = form.elements;
  const matches = (cell, field) =>
    field.value.toLowerCase().split(/\s+/).every((word) => cell.textContent.toLowerCase().includes(word));
  const kept = [...table.rows[0].cells].map((cell, at) => at === 0 || matches(cell, columns));
  for (const row of table.rows) {
    kept.forEach((keep, at) => (row.cells[at].hidden = !keep));
  }
  const all = [...table.tBodies[0].rows];
  for (const row of all) {
    row.hidden = !matches(row.cells[0], rows) || ("checkpoint" in row.dataset && !checkpoints.checked);
  }
  const [models, tasks] = [all.filter((row) => !row.hidden).length, kept.filter(Boolean).length - 1];
  const unfiltered = models === all.length && tasks === kept.length - 1;
  form.querySelector("output").value = unfiltered
    ? ""
    : `${models} of ${all.length} models, ${tasks} of ${kept.length - 1} tasks`;
}

// Following the link would replace the address's fragment, which holds the Items page's view.
document.querySelector(".skip").addEventListener("click", (event) => {
  event.preventDefault();
  document.getElementById("main").focus();
});
if (location.protocol === "file:") {
  for (const link of document.querySelectorAll("a[download]")) link.addEventListener("click", save);
}
for (const button of document.querySelectorAll("button.sort")) {
  button.addEventListener("click", () => sortBy(button));
}
for (const form of document.querySelectorAll("form[data-filters]")) {
  form.addEventListener("input", () => filter(form));
  form.addEventListener("submit", (event) => event.preventDefault());
  // On Back, a browser restores the fields without an input event.
  window.addEventListener("pageshow", () => filter(form));
}
