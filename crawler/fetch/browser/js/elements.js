// Names and describes the elements of one frame, for the scripts that operate its controls.
// Python knows an element by an id, which is valid only in this document.
// `??=` would not do in these scripts: they load late, when an element with the same id may already be a global.
if (!Object.hasOwn(globalThis, "elements")) globalThis.elements = (() => {
  const INTERACTIVE = `a, button, input, select, textarea, label, summary, [onclick], [role=button], [role=link],
    [role=checkbox], [role=switch], [role=menuitem]`;

  const documentName = Math.random().toString(36).slice(2, 8);
  const ids = new WeakMap();
  const byId = new Map();
  let lastId = 0;
  const forgetter = new FinalizationRegistry((id) => byId.delete(id));
  function idOf(element) {
    if (!ids.has(element)) {
      const id = `${documentName}-${++lastId}`;
      ids.set(element, id);
      byId.set(id, new WeakRef(element));
      forgetter.register(element, id);
    }
    return ids.get(element);
  }
  const elementOf = (id) => byId.get(id)?.deref();
  const parentOf = (node) => node.parentElement ?? node.parentNode?.host ?? null;
  // Returns the node and its ancestors, also those outside its shadow root.
  function lineage(node) {
    const nodes = [];
    for (; node; node = parentOf(node)) nodes.push(node);
    return nodes;
  }
  const contains = (ancestor, node) => lineage(node).includes(ancestor);
  function isVisible(element) {
    if (!element?.isConnected) return false;
    if (element.checkVisibility({ visibilityProperty: true })) return true;
    return getComputedStyle(element).display === "contents" && isVisible(parentOf(element));
  }
  const queryAll = (selector) => tracker.documentAndShadowRoots().flatMap((root) => [...root.querySelectorAll(selector)]);
  // Icon fonts use the characters for private use.
  const tidy = (text) => (text ?? "").replace(/[\s\p{Co}]+/gu, " ").trim().toWellFormed();
  const textOf = (element) => tidy(element.innerText ?? element.textContent);
  const labelOf = (element) =>
    textOf(element) || tidy(element.ariaLabel || element.title || (element.localName === "input" ? element.value : ""));
  const classOf = (element) => element?.getAttribute("class") ?? "";
  const isDisabled = (element) =>
    Boolean(element.closest(":disabled, [disabled], [aria-disabled=true]")) ||
    [element, element.parentElement].some((node) => /(^|[\s_-])disabled(\s|$)/i.test(classOf(node)));
  // The names that say what an icon or a handler is for.
  function hintsOf(element) {
    const parts = [element, ...element.querySelectorAll("*")].slice(0, 6);
    const names = ["class", "id", "title", "aria-label", "alt", "href", "xlink:href", "onclick", "data-icon", "data-testid", "data-action"];
    return tidy(parts.flatMap((part) => names.map((name) => part.getAttribute(name) ?? "")).join(" ")).slice(0, 600);
  }

  // `Control` in controls.py explains each field.
  function describe(matches) {
    const matchCounts = new Map();
    for (const node of matches.flatMap(lineage)) matchCounts.set(node, (matchCounts.get(node) ?? 0) + 1);
    return matches.map((element) => {
      let item = element.closest("tr, li, [role=row]") ?? element;
      if (matches.length > 1) item = lineage(element).findLast((node) => matchCounts.get(node) === 1) ?? element;
      return {
        id: idOf(element),
        label: labelOf(element).slice(0, 200).toWellFormed(),
        item_text: `${textOf(item).slice(0, 500)} ${item.querySelector("img")?.src.slice(-100) ?? ""}`.toWellFormed(),
        hints: hintsOf(element).toWellFormed(),
        is_tab: element.matches("[role=tab], [data-toggle=tab], [data-bs-toggle=tab]") || Boolean(element.closest("[role=tablist]")),
        is_row: item.matches("tr, [role=row], tbody"),
        is_disabled: isDisabled(element),
      };
    });
  }

  function* visibleTexts(roots) {
    for (const root of roots) {
      const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
      while (walker.nextNode()) {
        const node = walker.currentNode;
        if (node.data.trim() && isVisible(parentOf(node))) yield node;
      }
    }
  }

  const hasPointer = (element) => element !== null && getComputedStyle(element).cursor === "pointer";
  const isPressable = (element) => element.matches(INTERACTIVE) || (hasPointer(element) && !hasPointer(parentOf(element)));
  const isField = (element) => element.matches("input:not([type=button]), select, textarea, label, [role=checkbox], [role=switch]");
  const linkElements = () => queryAll("a[href]:not([rel~=nofollow])").filter((link) => typeof link.href === "string" && isVisible(link));

  return {
    INTERACTIVE,
    idOf,
    elementOf,
    parentOf,
    lineage,
    contains,
    queryAll,
    visibleTexts,
    linkElements,
    tidy,
    textOf,
    labelOf,
    classOf,
    hintsOf,
    isVisible,
    isDisabled,
    hasPointer,
    isPressable,
    isField,
    describe,
  };
})();
