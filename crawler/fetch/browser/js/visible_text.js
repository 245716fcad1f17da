// Returns what a reader sees of the page, as the fields of `DrawnPage` in not_found.py.
(() => {
  const roots = tracker.documentAndShadowRoots();
  const visible = (elements) => elements.filter((element) => element?.checkVisibility());
  const first = (selector) => visible(roots.flatMap((root) => [...root.querySelectorAll(selector)]))[0];
  // `innerText` does not look into shadow roots, so each is read separately.
  const parts = visible(roots.flatMap((root) => (root === document ? [document.body] : [...root.children])));
  return {
    location: location.href,
    title: document.title,
    heading: (first("h1") ?? first("h2"))?.innerText.trim() ?? "",
    text: parts.map((element) => element.innerText ?? "").join("\n").toWellFormed(),
  };
})();
