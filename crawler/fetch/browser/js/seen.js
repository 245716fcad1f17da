// Keeps content that the page showed while it was scrolled, and then removed. The page's own DOM is left as it is,
// because its scripts go on using it. capture.js writes the kept nodes in place of an element's own children.
globalThis.seen ??= (() => {
  const kept = new Map(); // element → { addChildren, text, wasOperated }
  for (const type of ["click", "keydown", "input", "change", "popstate"])
    addEventListener(type, () => kept.forEach((entry) => (entry.wasOperated = true)), true);

  // `addChildren` is called for each capture, with a map to fill: from an element to the child nodes to write for it.
  function keep(element, addChildren) {
    kept.set(element, { addChildren, text: element.textContent, wasOperated: false });
  }

  function children() {
    const childrenOf = new Map();
    for (const [element, { addChildren, text, wasOperated }] of kept) {
      // After a click on a tab or a pager, the same element may hold other content.
      if (!element.isConnected || (wasOperated && element.textContent !== text)) kept.delete(element);
      else addChildren(childrenOf);
    }
    return childrenOf;
  }

  return { keep, children };
})();
