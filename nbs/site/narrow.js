// Keeps wide things readable on a narrow screen.

// A line of code that wraps continues to the right of its own indentation.
for (const line of document.querySelectorAll("pre > code.sourceCode > span")) {
  line.style.setProperty("--indent", Math.max(line.textContent.search(/\S/), 0));
}

// On a phone, a table of words that does not fit is stacked: each cell under its column's name.
for (const table of document.querySelectorAll("main table:not(.dataframe)")) {
  const names = [...table.querySelectorAll("thead th")].map((heading) => heading.textContent);
  if (!names.length || table.querySelector('[style*="right"]')) continue; // figures stay in columns
  table.classList.add("words");
  for (const cell of table.querySelectorAll("td")) cell.dataset.column = names[cell.cellIndex];
}

// Formulas, tables and printed outputs cannot wrap. One that does not fit scrolls, and says so.
const watcher = new ResizeObserver((changes) => {
  for (const { target: box } of changes) {
    const overflows = () => box.scrollWidth > box.clientWidth + 1;
    if (overflows()) box.querySelector("table.words")?.classList.add("stacked");
    const scrolls = overflows();
    box.parentElement.classList.toggle("scrolls", scrolls);
    if (scrolls) box.tabIndex = 0;
    else box.removeAttribute("tabindex");
  }
});

const WIDE = "main table, main math[display=block], main pre:not(.sourceCode)";
for (const wide of document.querySelectorAll(WIDE)) {
  const frame = document.createElement("div");
  const box = frame.appendChild(document.createElement("div"));
  frame.className = "wide";
  wide.replaceWith(frame);
  box.append(wide);
  watcher.observe(box);
}
