
const rows = [...document.querySelectorAll("#matrix tbody tr")].map((node) => ({
  node,
  tags: JSON.parse(node.dataset.tags) ?? [],
  text: node.cells[0].textContent.toLowerCase(),
  cells: [...node.querySelectorAll("td")],
}));
const statusButtons = [...document.querySelectorAll(".totals button")];
const subjectHeads = [...document.querySelectorAll("#matrix .subject")];
const columnHeads = [...document.querySelectorAll("#matrix .setting")];
const subjectOfColumn = subjectHeads.flatMap((head, position) => Array(head.colSpan).fill(position));

// fitMatrix drops the words from the cells when the columns leave no room for them.
function fitMatrix() {
  const columns = columnHeads.filter((head) => !head.hidden).length;
  byId("matrix").classList.toggle("dense", 400 + 132 * columns > Math.min(1450, document.querySelector("main").clientWidth));
}

function filterColumns() {
  const chosen = byId("subject").value;
  const isHidden = (subject) => chosen !== "" && Number(chosen) !== subject;
  subjectHeads.forEach((head, subject) => { head.hidden = isHidden(subject); });
  for (const cells of [columnHeads, ...rows.map((row) => row.cells)]) {
    cells.forEach((cell, column) => { cell.hidden = isHidden(subjectOfColumn[column]); });
  }
  fitMatrix();
}

function filterRows() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const [level, tag, differing] = [byId("level").value, byId("tag").value, byId("differing").checked];
  const wanted = statusButtons.filter((button) => button.getAttribute("aria-pressed") === "true").map((button) => button.value);
  let shown = 0;
  for (const row of rows) {
    const found = new Set(row.cells.filter((cell) => !cell.hidden && cell.firstChild).map((cell) => cell.firstChild.dataset.status));
    const matches = found.size > 0 && words.every((word) => row.text.includes(word)) &&
      (!level || row.node.dataset.level === level) &&
      (!tag || row.tags.includes(tag)) &&
      (!differing || found.size > 1) &&
      (wanted.length === 0 || wanted.some((status) => found.has(status)));
    row.node.hidden = !matches;
    shown += matches;
  }
  byId("shown").value = `${shown} of ${rows.length} scenarios`;
  byId("none").hidden = shown > 0;
}

// The address holds the open result, so that a link leads to it and Back closes it.
function showResult() {
  const panel = byId("detail");
  const previous = document.querySelector("#matrix [aria-current]");
  const cell = /^#result-\d+$/.test(location.hash) && document.querySelector(`#matrix a[href="${location.hash}"]`);
  previous?.removeAttribute("aria-current");
  panel.replaceChildren();
  panel.hidden = !cell;
  fitMatrix();
  if (!cell) {
    previous?.focus();
    return;
  }
  fill(panel, {}, detailView(stored(location.hash.slice(1)), closeResult));
  cell.setAttribute("aria-current", "true");
  cell.scrollIntoView({ block: "nearest", inline: "nearest" });
  panel.scrollTop = 0;
  panel.focus();
}

function closeResult() {
  location.hash = "matrix-only";
}

function switchTheme() {
  const root = document.documentElement;
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
}

for (const bar of document.querySelectorAll(".bar")) {
  for (const [status, results] of Object.entries(JSON.parse(bar.dataset.counts))) {
    if (results > 0) bar.appendChild(html("i", { class: status, title: `${results} ${status}` })).style.flexGrow = results;
  }
}
for (const button of statusButtons) {
  button.addEventListener("click", () => {
    button.setAttribute("aria-pressed", button.getAttribute("aria-pressed") !== "true");
    filterRows();
  });
}
byId("subject").addEventListener("input", filterColumns);
document.querySelector(".filters").addEventListener("input", filterRows);
byId("theme").addEventListener("click", switchTheme);
addEventListener("resize", fitMatrix);
addEventListener("hashchange", showResult);
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !byId("detail").hidden) closeResult();
});
document.body.classList.add("with-script");
filterRows();
showResult();
