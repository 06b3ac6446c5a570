// Keeps wide things readable on a narrow screen.

// A line of code that wraps continues to the right of its own indentation.
for (const line of document.querySelectorAll("pre > code.sourceCode > span")) {
  line.style.setProperty("--indent", Math.max(line.textContent.search(/\S/), 0));
}

// Formulas, tables and printed outputs cannot wrap. One that does not fit scrolls, and says so.
const watcher = new ResizeObserver((changes) => {
  for (const { target: box } of changes) {
    const scrolls = box.scrollWidth > box.clientWidth + 1;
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
