// Scrolls as a reader would, so that the page brings in what it holds back.
globalThis.scrolling ??= (() => {
  const MOST_STOPS = 40;
  const { state } = tracker;
  const starts = new Map();
  const reached = new Map();
  const visited = new WeakSet();
  let places = new WeakMap();
  addEventListener("popstate", () => (starts.clear(), reached.clear(), (places = new WeakMap())));
  const page = () => document.scrollingElement ?? document.documentElement;
  const scrolls = (element) => tracker.canScroll(element) && /auto|scroll/.test(getComputedStyle(element).overflowY);
  const parentOf = (element) => element.assignedSlot ?? element.parentElement ?? element.getRootNode().host;
  const heightOf = (scroller) => (scroller === page() ? innerHeight : scroller.clientHeight);

  function scrollerAround(element) {
    while (element && element !== document.documentElement && !scrolls(element)) element = parentOf(element);
    return element && element !== document.documentElement ? element : page();
  }

  async function move(scroller, top) {
    if (!starts.has(scroller)) starts.set(scroller, scroller.scrollTop);
    scroller.scrollTo({ top, behavior: "instant" });
    await tracker.frame();
    // A handler may look at the page only after a pause.
    for (let turns = 0; turns < 12 && tracker.shortWork(); turns++) await tracker.sleep(25);
  }

  // One pass over all that has not been seen. Returns whether there was any.
  async function sweep(longest) {
    const end = performance.now() + longest;
    const listening = [...(state.scrolls ? [page()] : []), ...[...state.scrollers].filter(scrolls)];
    let moved = false;
    for (const scroller of listening) {
      const [height, last] = [heightOf(scroller), scroller.scrollHeight - heightOf(scroller)];
      let top = reached.get(scroller) ?? 0;
      const step = Math.max(height, (last - top) / MOST_STOPS);
      while (top < last - 1 && performance.now() < end) {
        await move(scroller, (top = Math.min(top + step, last)));
        reached.set(scroller, top);
        moved = true;
      }
    }
    for (const element of [...state.watched]) {
      if (!element.isConnected) state.watched.delete(element);
      if (performance.now() >= end || !element.getClientRects().length) continue;
      const scroller = scrollerAround(parentOf(element));
      const frame = scroller === page() ? 0 : scroller.getBoundingClientRect().top;
      const offset = element.getBoundingClientRect().top - frame;
      const place = Math.round(offset + scroller.scrollTop);
      if (places.get(element) === place) continue;
      places.set(element, place);
      if (offset >= 0 && offset < heightOf(scroller) * 0.8 && scroller === page()) continue;
      if (scroller !== page() && !visited.has(scroller)) {
        visited.add(scroller);
        const box = scroller.getBoundingClientRect();
        if (box.top > innerHeight * 0.8) await move(page(), page().scrollTop + box.top);
      }
      const before = scroller.scrollTop;
      await move(scroller, place - heightOf(scroller) * 0.2);
      moved ||= scroller.scrollTop !== before;
    }
    return moved;
  }

  // Returns whether rows left the page on the way, as they do in a virtual list.
  async function goBack() {
    const removals = state.removals;
    for (const [scroller, top] of starts) await move(scroller, top);
    return state.removals - removals > 4;
  }

  // One screen further in what `selector` matches. Returns null without a match, else whether it moved.
  async function step(selector) {
    const match = tracker.scopes().map((scope) => scope.querySelector(selector)).find(Boolean);
    if (!match) return null;
    const isPage = match === document.documentElement || match === document.body;
    const scroller = (!isPage && !scrolls(match) && [...match.querySelectorAll("*")].find(scrolls)) || scrollerAround(match);
    const before = scroller.scrollTop;
    await move(scroller, before + heightOf(scroller) * 0.8);
    starts.delete(scroller);
    return scroller.scrollTop > before;
  }

  return { sweep, goBack, step };
})();
