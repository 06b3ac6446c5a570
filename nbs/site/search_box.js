// Pagefind's search box, in the header that stays at the top of every page.
PagefindComponents.configureInstance("default", {
  bundlePath: new URL("../pagefind/", document.currentScript.src).pathname,
  excerptLength: 22,
  ranking: {
    pageLength: 0.4, // a chapter is not the worse match for being long
    termSimilarity: 3, // the word itself before a longer one that begins with it
    metaWeights: { subject: 5, name: 4, summary: 3, parameters: 2, title: 1 }, // search_index.py's
  },
});
document.querySelector("#quarto-header").insertAdjacentHTML(
  "beforeend",
  '<pagefind-searchbox placeholder="Search the book" show-sub-results max-sub-results="2" hide-shortcut></pagefind-searchbox>',
);
