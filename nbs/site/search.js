// Quarto's search box, with our ranking. Quarto has no setting for that, so this replaces two
// functions of its quarto-search.js. .ci/check_browser.py fails if a new Quarto stops calling them.
(() => {
  const MATCHES_PER_PAGE = 6;
  const PREVIEW_LENGTH = 180;

  const literal = (text) => text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
  const escaped = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
  const wordStart = (word) => new RegExp(`(?<![\\p{L}\\d])${literal(word)}`, "giu");
  const count = (text, word) => text.match(wordStart(word))?.length ?? 0;

  // How well a record answers a query: 0 unless it has every word.
  function score(record, query, words) {
    // A method answers to its own name, and to its class's only if both are typed.
    const heading = record.section || record.title;
    const name = query.includes(".") ? heading : heading.replace(/^\w+\.(?=\w+$)/, "");
    let total = 0;
    for (const word of words) {
      if (record.defines.some((defined) => defined.toLowerCase() === word)) total += 110;
      else if (count(name, word)) total += 100;
      else if (count(record.summary ?? "", word)) total += 80;
      else if (name.toLowerCase().includes(word)) total += 40;
      else if (count(record.text, word)) total += Math.min(count(record.text, word), 5);
      else if (words.length > 1 && count(record.title, word)) total += 1;
      else return 0;
    }
    if (!record.section && total >= 80 * words.length) total += 50; // a whole page on the subject
    if (words.length > 1 && count(record.text, query)) total += 20;
    if (record.section && !record.title.endsWith(" reference")) return total;
    // The very name of a page, or of an entry in a reference.
    if (heading === query || heading === `kddnb ${query}`) total += 1000;
    else if (heading.toLowerCase() === query.toLowerCase()) total += 500;
    else if (heading === `Ranker.${query}`) total += 300;
    return total;
  }

  // The prose from just before the first match, with the matches marked.
  function preview(record, words) {
    const text = record.summary ? `${record.summary}. ${record.text}` : record.text;
    const anyWord = new RegExp(`(${words.map(literal).join("|")})`, "i");
    const match = count(record.section || record.title, words[0]) ? 0 : text.search(anyWord);
    const start = match < 100 ? 0 : text.lastIndexOf(" ", match - 50) + 1;
    const end = text.indexOf(" ", start + PREVIEW_LENGTH);
    const pieces = text.slice(start, end < 0 ? undefined : end).split(anyWord).map(escaped);
    const marked = pieces.map((piece, i) => (i % 2 ? `<mark class="search-match">${piece}</mark>` : piece));
    return (start ? "… " : "") + marked.join("") + (end < 0 ? "" : " …");
  }

  let index;
  window.readSearchData = () => (index ??= fetch(offsetURL("search.json")).then((r) => r.json()));

  // The course, guides and references come first; then the best score; then the book's order.
  window.fuseSearch = (typed, records) => {
    const query = typed.trim().replace(/^kddnb\.|\(\)$/g, "").replace(/^ranker\./, "Ranker.");
    const words = query.toLowerCase().split(/\s+/);
    if (query.length < 2) return [];
    const found = records
      .map((record) => ({ record, score: score(record, query, words) }))
      .filter(({ score }) => score > 0)
      .sort((a, b) => b.record.first - a.record.first || b.score - a.score);

    const shown = new Map();
    const results = [];
    for (const { record } of found) {
      const page = record.href.split("#")[0];
      const before = shown.get(page) ?? 0;
      // Quarto would put a page's opening above a better match on the same page.
      if (before === MATCHES_PER_PAGE || (before && !record.section)) continue;
      shown.set(page, before + 1);
      results.push({ ...record, text: preview(record, words) });
    }
    return results;
  };
})();
