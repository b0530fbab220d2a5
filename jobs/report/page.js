// Adds sorting and searching by DataTables, and downloads. The page reads whole without it.

const FEWEST_TO_SEARCH = 16;
const FEWEST_TO_SORT = 4;

async function unzipped(url, type) {
  const stream = (await fetch(url)).body.pipeThrough(new DecompressionStream("gzip"));
  return URL.createObjectURL(new Blob([await new Response(stream).blob()], { type }));
}

function element(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

function fileName(node, name) {
  const fit = node.closest("section")?.id.replace(/^fit-/, "");
  return fit ? `${fit}_${name}` : name;
}

// A cell's first number is its estimate. Empty cells sort below all others.
function sortKey(cell, purpose) {
  if (purpose !== "sort") return cell;
  const number = cell.replaceAll(",", "").match(/-?\d+\.?\d*(e[-+]?\d+)?/);
  return number ? Number(number[0]) : -Infinity;
}

const { default: DataTable } = await import(
  await unzipped(document.querySelector("[data-library]").dataset.library, "text/javascript")
);
// District 2 comes before district 10.
const { compare } = new Intl.Collator("en", { numeric: true });
DataTable.type("natural", { order: { asc: compare, desc: (one, other) => compare(other, one) } });

const started = new WeakMap();

function start(block) {
  if (started.has(block)) return started.get(block);
  const table = block.querySelector("table");
  const rest = block.querySelector("noscript");
  const options = {
    order: [],
    autoWidth: false,
    orderClasses: false,
    paging: Boolean(rest),
    pageLength: 15,
    layout: { topStart: null, topEnd: null, bottomStart: rest && "info", bottomEnd: rest && "paging" },
    language: { entries: { _: "rows", 1: "row" }, zeroRecords: "No row matches." },
    columnDefs: [
      { targets: ".number", type: "num", render: sortKey },
      { targets: "th:not(.number)", type: "natural", className: "text" },
    ],
  };
  if (rest) {
    // Given as data, only the rows in view become elements of the page.
    const others = new DOMParser().parseFromString(rest.textContent, "text/html").querySelector("tbody");
    const rows = [...table.tBodies[0].rows, ...others.rows];
    options.data = rows.map((row) => [...row.cells].map((cell) => cell.innerHTML));
    table.tBodies[0].replaceChildren();
    block.querySelector("button").remove();
  }
  started.set(block, new DataTable(table, options));
  return started.get(block);
}

// Tables start as they come into view, and long ones when asked, so that a page of many fits opens at once.
const approach = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) if (isIntersecting) start(target);
});

for (const block of document.querySelectorAll(".table")) {
  const rows = Number(block.dataset.rows);
  const download = block.querySelector("a[download]");
  download.download = fileName(block, download.download);
  if (rows >= FEWEST_TO_SEARCH) {
    const search = element("input", { type: "search", placeholder: "Search this table" });
    search.ariaLabel = `Search: ${block.querySelector("h4").textContent}`;
    search.oninput = () => start(block).search(search.value).draw();
    block.querySelector(".scroll").before(search);
  }
  if (block.querySelector("noscript")) {
    download.before(element("button", { textContent: "Sort or browse them", onclick: () => start(block) }));
    download.onclick = async (event) => {
      event.preventDefault();
      const href = await unzipped(download.href, "text/csv");
      element("a", { href, download: download.download.replace(/\.gz$/, "") }).click();
    };
  } else if (rows >= FEWEST_TO_SORT) {
    approach.observe(block);
  }
}

for (const image of document.querySelectorAll("img[data-file]")) {
  const figure = image.closest("figure");
  const tools = figure.appendChild(element("p", { className: "tools" }));
  const download = fileName(figure, image.dataset.file);
  tools.append(element("a", { href: image.src, download, textContent: "Download SVG" }));
  // The browser shows a mark's title under a resting mouse, but not under a finger.
  const marks = figure.querySelector("svg");
  if (marks) {
    const readout = element("output", { className: "note", textContent: "Point at the figure, or tap it, for names." });
    marks.parentElement.after(readout);
    marks.onpointerover = ({ target }) => {
      if (target.matches("path")) Object.assign(readout, { className: "", textContent: target.textContent });
    };
  }
}
document.body.dataset.ready = "";

// A figure loads as it comes into view, so that the page opens at once. Paper needs them all.
const waiting = [...document.querySelectorAll("img[loading]")];
addEventListener("beforeprint", () => waiting.forEach((image) => (image.loading = "eager")));
for (const image of waiting) {
  image.loading = "eager";
  await image.decode().catch(() => {});
}
