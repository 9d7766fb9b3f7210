
const rows = [...document.querySelectorAll("#matrix tbody tr")].map((node) => ({
  node,
  tags: JSON.parse(node.dataset.tags) ?? [],
  text: node.cells[0].textContent.toLowerCase(),
  statuses: new Set([...node.querySelectorAll("[data-status]")].map((cell) => cell.dataset.status)),
}));
const statusButtons = [...document.querySelectorAll(".totals button")];

function filterRows() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const [level, tag, differing] = [byId("level").value, byId("tag").value, byId("differing").checked];
  const wanted = statusButtons.filter((button) => button.getAttribute("aria-pressed") === "true").map((button) => button.value);
  let shown = 0;
  for (const row of rows) {
    const matches = words.every((word) => row.text.includes(word)) &&
      (!level || row.node.dataset.level === level) &&
      (!tag || row.tags.includes(tag)) &&
      (!differing || row.statuses.size > 1) &&
      (wanted.length === 0 || wanted.some((status) => row.statuses.has(status)));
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
document.querySelector(".filters").addEventListener("input", filterRows);
byId("theme").addEventListener("click", switchTheme);
addEventListener("hashchange", showResult);
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !byId("detail").hidden) closeResult();
});
document.body.classList.add("with-script");
filterRows();
showResult();
