// Keeps content that the page showed while it was scrolled, and then removed or hid. Removed nodes are not put back in the
// DOM, because the page's scripts go on using it. capture.js writes them in place of an element's own children.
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

  // Watching the page while it is scrolled

  const MAX_ATTRIBUTE_VALUES = 30;
  const earlierValues = new Map(); // element → { class: Set, style: Set }
  const emptied = new Map(); // element → the children that it lost off screen
  const replaced = new Set(); // nodes whose text was removed or changed
  let address = null;
  const observer = new MutationObserver((records) => {
    for (const record of records) (record.type === "attributes" ? noteAttribute : noteContent)(record);
  });
  const headAttributes = () => document.querySelectorAll("head > meta[content], head > link[rel=canonical]");
  const textLength = (nodes) => nodes.reduce((length, node) => length + node.textContent.length, 0);

  function watch() {
    if (address) return;
    const head = [...headAttributes()].map((element) => [element, element.cloneNode()]);
    address = { url: location.href, title: document.title, head };
    const options = { subtree: true, childList: true, characterData: true, attributeFilter: ["class", "style"], attributeOldValue: true };
    for (const root of tracker.documentAndShadowRoots()) observer.observe(root, options);
  }

  function noteAttribute({ target, attributeName, oldValue }) {
    if (!earlierValues.has(target)) earlierValues.set(target, { class: new Set(), style: new Set() });
    const values = earlierValues.get(target)[attributeName];
    if (values.size < MAX_ATTRIBUTE_VALUES) values.add(oldValue ?? "");
  }

  function noteContent({ type, target, removedNodes }) {
    if (type === "characterData") {
      replaced.add(target.parentNode);
      return;
    }
    const isContent = (node) => (node.nodeType === Node.ELEMENT_NODE ? scrolling.hasContent(node) : node.nodeType === Node.TEXT_NODE && node.data.trim());
    const removed = [...removedNodes].filter((node) => !node.isConnected && isContent(node));
    if (!removed.length || !(target instanceof HTMLElement) || target.closest("head, script, style")) return;
    const { top, bottom, height } = target.getBoundingClientRect();
    if (scrolling.hasContent(target)) {
      for (const node of removed) replaced.add(node.nodeType === Node.TEXT_NODE ? target : node);
    } else if (height && (bottom <= 1 || top >= innerHeight - 1 || isOutsidePane(target))) {
      // The children may be removed one at a time. Any that were lost before the element was last filled are stale.
      const isSameRemoval = emptied.get(target)?.at === tracker.state.edits;
      emptied.set(target, { nodes: [...(isSameRemoval ? emptied.get(target).nodes : []), ...removedNodes], at: tracker.state.edits });
    }
  }

  function isOutsidePane(element) {
    const [inner, pane] = [element, scrolling.closestScroller(element.parentElement, scrolling.DOWN)].map((box) => box.getBoundingClientRect());
    return inner.bottom <= pane.top + 1 || inner.top >= pane.bottom - 1;
  }

  // Returns how many pieces of text were removed or changed since the last call. Many are a sign of a virtual list.
  function takeReplacedCount() {
    const count = replaced.size;
    replaced.clear();
    return count;
  }

  function keepEmptied() {
    for (const [element, { nodes }] of emptied) {
      const isProgressNote = textLength(nodes) < 40 && /loading|加载|載入|请稍/i.test(nodes.map((node) => node.textContent).join(""));
      if (kept.has(element) || isProgressNote) continue;
      keep(element, (childrenOf) => scrolling.hasContent(element) || childrenOf.set(element, nodes));
    }
  }

  function isMoved(element) {
    const { m41, m42 } = new DOMMatrix(getComputedStyle(element).transform);
    return Math.abs(m41) + Math.abs(m42) > 1;
  }

  // Higher if more of the element can be seen. Its transitions are ended first, so that the styles are the final ones.
  function visibility(element) {
    for (const animation of element.getAnimations({ subtree: true }))
      if (Number.isFinite(animation.effect.getComputedTiming().endTime)) animation.finish();
    let score = 0;
    for (const part of [element, ...element.children].slice(0, 10)) {
      const style = getComputedStyle(part);
      const facesAway = style.backfaceVisibility === "hidden" && style.transform !== "none" && new DOMMatrix(style.transform).m33 <= 0;
      if (style.visibility === "visible" && !facesAway) score += +style.opacity;
    }
    // An element that slides in waits outside its place.
    if (isMoved(element)) score -= 0.01;
    return score;
  }

  // Some elements are hidden for a reason: a fixed button that appears further down, or a slide behind the current one.
  function isMeantToHide(element) {
    for (let node = element; node; node = node.parentElement) if (/fixed|sticky/.test(getComputedStyle(node).position)) return true;
    const box = element.getBoundingClientRect();
    const coversIt = (other) => {
      const { left, top, width, height } = other.getBoundingClientRect();
      return other !== element && other.localName === element.localName && [left - box.left, top - box.top, width - box.width, height - box.height].every((gap) => Math.abs(gap) < 2);
    };
    return [element.previousElementSibling, element.nextElementSibling].some((other) => other && coversIt(other));
  }

  // Gives an element that faded in, and was hidden again, the class or the style that showed it.
  function showAgain(element, values) {
    const isFaded = (part) => !part.checkVisibility({ opacityProperty: true, visibilityProperty: true }) || getComputedStyle(part).backfaceVisibility === "hidden";
    const hasFaded = [element, ...element.children].slice(0, 10).some((part) => part.checkVisibility() && isFaded(part));
    const mayBeHidden = hasFaded || element.getAnimations({ subtree: true }).length > 0 || (values.class.size > 0 && isMoved(element));
    if (!mayBeHidden || isMeantToHide(element)) return;
    let bestScore = visibility(element);
    for (const name of ["class", "style"]) {
      const current = element.getAttribute(name);
      let best = current;
      for (const value of values[name]) {
        element.setAttribute(name, value);
        const score = visibility(element);
        // A style that only moves an element is usually a carousel's or a parallax effect's.
        if (score > bestScore + (name === "style" ? 0.02 : 0) || (name === "style" && best !== current && score > bestScore)) [best, bestScore] = [value, score];
      }
      if (best === null) element.removeAttribute(name);
      else element.setAttribute(name, best);
      // A script that animates the style had not reached its last frame when the scrolling went on.
      if (name === "style" && best !== current && element.style.opacity && element.style.opacity < 1) Object.assign(element.style, { opacity: 1, transform: "none" });
      visibility(element);
    }
  }

  // A page that appends the next article also takes that article's address and title.
  function restoreAddress() {
    if (location.href === address.url) return;
    history.replaceState(history.state, "", address.url);
    document.title = address.title;
    for (const [element, original] of address.head)
      for (const name of ["content", "href"]) if (original.hasAttribute(name)) element.setAttribute(name, original.getAttribute(name));
  }

  // Stops watching, and brings back what the page has hidden, emptied or renamed since `watch`.
  function restore() {
    if (!address) return;
    observer.disconnect();
    restoreAddress();
    keepEmptied();
    for (const [element, values] of earlierValues)
      if (element instanceof HTMLElement && document.body !== element && scrolling.contains(document.body, element) && element.checkVisibility()) showAgain(element, values);
    for (const collection of [earlierValues, emptied, replaced]) collection.clear();
    address = null;
  }

  return { keep, children, watch, takeReplacedCount, restore };
})();
