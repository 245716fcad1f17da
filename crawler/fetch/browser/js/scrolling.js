// Scrolls as a reader would, so that the page loads its lazy content.
// A "scroller" is an element that scrolls, or the page itself.
globalThis.scrolling ??= (() => {
  const MAX_STEPS_PER_PASS = 40;
  const { state } = tracker;
  const originalPositions = new Map(); // scroller → its scrollTop before the crawler moved it
  const furthestPositions = new Map(); // scroller → how far down it has been scrolled
  const revealedScrollers = new WeakSet(); // inner scrollers that have been brought into view
  let visitedOffsets = new WeakMap(); // observed element → its offset in its scroller when it was last visited
  // A new route shows new content, so start again.
  addEventListener("popstate", () => {
    originalPositions.clear();
    furthestPositions.clear();
    visitedOffsets = new WeakMap();
  });
  const page = () => document.scrollingElement ?? document.documentElement;
  const isScroller = (element) => tracker.canScroll(element) && /auto|scroll/.test(getComputedStyle(element).overflowY);
  const parentOf = (element) => element.assignedSlot ?? element.parentElement ?? element.getRootNode().host;
  const heightOf = (scroller) => (scroller === page() ? innerHeight : scroller.clientHeight);

  function closestScroller(element) {
    while (element && element !== document.documentElement && !isScroller(element)) element = parentOf(element);
    return element && element !== document.documentElement ? element : page();
  }

  async function scrollAndWait(scroller, top) {
    if (!originalPositions.has(scroller)) originalPositions.set(scroller, scroller.scrollTop);
    scroller.scrollTo({ top, behavior: "instant" });
    await tracker.nextFrame();
    // A debounced scroll handler looks at the page only after a short timer.
    for (let checks = 0; checks < 12 && tracker.hasShortTimer(); checks++) await tracker.sleep(25);
  }

  // Scrolls everything that has a scroll handler to its end, step by step. Returns whether anything moved.
  async function scrollListenersToEnd(deadline) {
    const scrollers = [...state.scrollListeners].filter(isScroller);
    if (state.listensToPageScroll) scrollers.unshift(page());
    let moved = false;
    for (const scroller of scrollers) {
      const bottom = scroller.scrollHeight - heightOf(scroller);
      let top = furthestPositions.get(scroller) ?? 0;
      const step = Math.max(heightOf(scroller), (bottom - top) / MAX_STEPS_PER_PASS);
      while (top < bottom - 1 && performance.now() < deadline) {
        top = Math.min(top + step, bottom);
        await scrollAndWait(scroller, top);
        furthestPositions.set(scroller, top);
        moved = true;
      }
    }
    return moved;
  }

  // Brings each target of an IntersectionObserver into view. Returns whether anything moved.
  async function visitObservedElements(deadline) {
    let moved = false;
    for (const element of [...state.observedElements]) {
      if (!element.isConnected) state.observedElements.delete(element);
      if (performance.now() >= deadline || !element.getClientRects().length) continue;
      const scroller = closestScroller(parentOf(element));
      const scrollerTop = scroller === page() ? 0 : scroller.getBoundingClientRect().top;
      const offsetInView = element.getBoundingClientRect().top - scrollerTop;
      const offset = Math.round(offsetInView + scroller.scrollTop);
      if (visitedOffsets.get(element) === offset) continue;
      visitedOffsets.set(element, offset);
      const isInView = scroller === page() && offsetInView >= 0 && offsetInView < heightOf(scroller) * 0.8;
      if (isInView) continue;
      if (scroller !== page() && !revealedScrollers.has(scroller)) {
        revealedScrollers.add(scroller);
        const box = scroller.getBoundingClientRect();
        if (box.top > innerHeight * 0.8) await scrollAndWait(page(), page().scrollTop + box.top);
      }
      const before = scroller.scrollTop;
      await scrollAndWait(scroller, offset - heightOf(scroller) * 0.2);
      if (scroller.scrollTop !== before) moved = true;
    }
    return moved;
  }

  // Scrolls once through all that has not been in view, for at most `timeout` ms. Returns whether anything moved.
  async function scrollThroughUnseen(timeout) {
    const deadline = performance.now() + timeout;
    const movedListeners = await scrollListenersToEnd(deadline);
    const movedToObserved = await visitObservedElements(deadline);
    return movedListeners || movedToObserved;
  }

  // Scrolls everything back. Returns whether that removed rows from the DOM, as it does in a virtual list.
  async function restorePositions() {
    const removedBefore = state.removedElements;
    for (const [scroller, top] of originalPositions) await scrollAndWait(scroller, top);
    return state.removedElements - removedBefore > 4;
  }

  // Returns the element itself if it scrolls, else a scroller inside it, else the closest scroller around it.
  function scrollerFor(element) {
    const isPage = element === document.documentElement || element === document.body;
    if (isPage || isScroller(element)) return closestScroller(element);
    return [...element.querySelectorAll("*")].find(isScroller) ?? closestScroller(element);
  }

  // Scrolls what `selector` matches down by one screen. Returns whether it moved, or null if nothing matches.
  async function scrollOneScreen(selector) {
    const match = tracker.documentAndShadowRoots().map((root) => root.querySelector(selector)).find(Boolean);
    if (!match) return null;
    const scroller = scrollerFor(match);
    const before = scroller.scrollTop;
    await scrollAndWait(scroller, before + heightOf(scroller) * 0.8);
    originalPositions.delete(scroller);
    return scroller.scrollTop > before;
  }

  return { scrollThroughUnseen, restorePositions, scrollOneScreen };
})();
