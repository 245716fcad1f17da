// Scrolls as a reader would, so that the page loads its lazy content.
// A "scroller" is an element that scrolls, or the page itself. An "axis" is DOWN or ACROSS.
globalThis.scrolling ??= (() => {
  const DOWN = { start: "top", end: "bottom", size: "height", offset: "scrollTop", total: "scrollHeight", overflow: "overflowY" };
  const ACROSS = { start: "left", end: "right", size: "width", offset: "scrollLeft", total: "scrollWidth", overflow: "overflowX" };
  const AXES = [DOWN, ACROSS];
  const MAX_STEPS_PER_PASS = 40;
  const MAX_DEBOUNCE_MS = 300;
  const MAX_EARLY_TIMERS_PER_STEP = 3;
  // A scroller may hold a virtual list if scrolling it removes or changes this many pieces of text.
  const MIN_REPLACED = 5;
  const LAZY_ATTRIBUTE = /^(data-|lazy-?)+(src|srcset|original|lazy|echo)$/;
  const { state } = tracker;
  const originalPositions = new Map(); // scroller → where it was before the crawler moved it
  const furthestPositions = new Map(); // scroller → how far down it has been scrolled
  const skimmed = new WeakSet(); // scrollers that are so long that each step skipped some content
  const suspected = new Set(); // scrollers that have shown a sign of a virtual list
  const newSuspects = []; // those of them that have not been examined yet
  let readLists = []; // the virtual lists that have been read
  let visitedOffsets = new WeakMap(); // observed element → its offset in its scroller when it was last visited
  let target = null; // the element that the current `scroll` action names
  let unfinished = []; // the scrollers that this action has yet to bring to their ends
  // A new route shows new content, so start again.
  addEventListener("popstate", () => {
    originalPositions.clear();
    furthestPositions.clear();
    visitedOffsets = new WeakMap();
    suspected.clear();
    readLists = [];
  });
  const page = () => document.scrollingElement ?? document.documentElement;
  const parentOf = (element) => element.assignedSlot ?? element.parentElement ?? element.getRootNode().host;
  const hasContent = (element) => /\S/.test(element.textContent) || element.matches("img, svg, canvas, video, :has(img, svg, canvas, video)") || state.roots.has(element);

  function viewSize(scroller, axis) {
    if (scroller === page()) return axis === DOWN ? innerHeight : innerWidth;
    return axis === DOWN ? scroller.clientHeight : scroller.clientWidth;
  }

  function contains(ancestor, element) {
    while (element && element !== ancestor) element = parentOf(element);
    return Boolean(element);
  }

  const overflows = (element, axis) => element[axis.total] > viewSize(element, axis) + 4 && viewSize(element, axis) > 40;
  const isScroller = (element, axis) => overflows(element, axis) && /auto|scroll/.test(getComputedStyle(element)[axis.overflow]);
  const clips = (element, axis) => overflows(element, axis) && getComputedStyle(element)[axis.overflow] !== "visible";
  // A pane that draws its own scroll bars hides its overflow, but it still listens for scrolling.
  const isPane = (element, axis) => isScroller(element, axis) || (state.scrollListeners.has(element) && clips(element, axis));
  const largestFirst = (panes) => panes.sort((a, b) => b.clientWidth * b.clientHeight - a.clientWidth * a.clientHeight);

  function closestScroller(element, axis, test = isScroller) {
    while (element && element !== document.documentElement && !test(element, axis)) element = parentOf(element);
    return element && element !== document.documentElement ? element : page();
  }

  // A debounced scroll handler looks at the page only after a short timer. That timer is run early, unless the page has
  // started a request, for which it may be a time limit.
  async function shortTimersDone() {
    const endsAt = performance.now() + MAX_DEBOUNCE_MS;
    for (let checks = 0; performance.now() < endsAt; checks++) {
      const timers = tracker.shortTimers();
      if (!timers.length) return;
      const canSkip = checks < MAX_EARLY_TIMERS_PER_STEP && !tracker.hasOpenRequest() && fastForward.runNextTimer(timers);
      await tracker.sleep(canSkip ? 2 : 20);
    }
  }

  async function handlersDone() {
    await tracker.nextFrame();
    await shortTimersDone();
  }

  function scrollTo(scroller, position) {
    seen.watch();
    if (!originalPositions.has(scroller)) originalPositions.set(scroller, { top: scroller.scrollTop, left: scroller.scrollLeft });
    scroller.scrollTo({ ...position, behavior: "instant" });
  }

  async function scrollAndWait(scroller, position) {
    scrollTo(scroller, position);
    await handlersDone();
  }

  // The scrolling that every page gets

  // Scrolls everything that has a scroll handler to its end, step by step. Returns whether anything moved.
  async function scrollListenersToEnd(deadline) {
    const scrollers = [...state.scrollListeners].filter((element) => isScroller(element, DOWN));
    if (state.listensToPageScroll) scrollers.unshift(page());
    let moved = false;
    for (const scroller of scrollers) {
      const screen = viewSize(scroller, DOWN);
      const bottom = scroller.scrollHeight - screen;
      let top = furthestPositions.get(scroller) ?? 0;
      const step = Math.max(screen, (bottom - top) / MAX_STEPS_PER_PASS);
      if (step > screen) skimmed.add(scroller);
      let replaced = 0;
      while (top < bottom - 1 && performance.now() < deadline) {
        top = Math.min(top + step, bottom);
        await scrollAndWait(scroller, { top });
        furthestPositions.set(scroller, top);
        moved = true;
        replaced += seen.takeReplacedCount();
        if (replaced >= MIN_REPLACED && suspect(scroller)) return true;
      }
    }
    return moved;
  }

  // Marks a scroller that may hold a virtual list. Returns false if it has been marked before.
  function suspect(scroller) {
    if (suspected.has(scroller)) return false;
    suspected.add(scroller);
    newSuspects.push(scroller);
    return true;
  }

  // Returns the images that a scroll handler has yet to load, and that no step has brought into view.
  function waitingImages() {
    if (!state.listensToPageScroll && !state.scrollListeners.size) return [];
    const isWaiting = (image) =>
      [...image.attributes].some(({ name, value }) => LAZY_ATTRIBUTE.test(name) && value && value !== image.getAttribute("src") && value !== image.srcset);
    const wasPassed = (image) => {
      const scroller = closestScroller(parentOf(image), DOWN);
      const { left, right } = image.getBoundingClientRect();
      const strip = closestScroller(parentOf(image), ACROSS, clips).getBoundingClientRect();
      return furthestPositions.has(scroller) && !skimmed.has(scroller) && left < strip.right && right > strip.left;
    };
    return [...document.images].filter((image) => isWaiting(image) && !wasPassed(image));
  }

  // Scrolls each scroller around the element that does not show it. Returns whether anything moved.
  async function bringIntoView(element) {
    let moved = false;
    for (let scroller = element; scroller !== page(); ) {
      scroller = parentOf(scroller);
      if (!scroller || scroller === document.documentElement) scroller = page();
      for (const axis of AXES) {
        // A carousel hides its overflow. It is scrolled only for an image, because that is seldom worth the time.
        const canMove = scroller === page() ? overflows(scroller, axis) : (axis === ACROSS && element.localName === "img" ? clips : isScroller)(scroller, axis);
        if (!canMove) continue;
        const size = viewSize(scroller, axis);
        const offset = element.getBoundingClientRect()[axis.start] - (scroller === page() ? 0 : scroller.getBoundingClientRect()[axis.start]);
        if (offset >= 0 && offset < size * 0.8) continue;
        const before = scroller[axis.offset];
        scrollTo(scroller, { [axis.start]: before + offset - size * 0.1 });
        moved ||= scroller[axis.offset] !== before;
      }
    }
    if (moved) await handlersDone();
    return moved;
  }

  // Brings each target of an IntersectionObserver, and each waiting image, into view. Returns whether anything moved.
  async function visitLazyElements(deadline) {
    let moved = false;
    let replaced = 0;
    for (const element of new Set([...state.observedElements, ...waitingImages()])) {
      if (!element.isConnected) state.observedElements.delete(element);
      if (performance.now() >= deadline) break;
      if (!element.getClientRects().length || readLists.some((list) => contains(list, element))) continue;
      const scroller = closestScroller(parentOf(element), DOWN);
      const scrollerTop = scroller === page() ? 0 : scroller.getBoundingClientRect().top;
      const offset = Math.round(element.getBoundingClientRect().top - scrollerTop + scroller.scrollTop);
      if (visitedOffsets.get(element) === offset) continue;
      visitedOffsets.set(element, offset);
      if (!(await bringIntoView(element))) continue;
      moved = true;
      replaced += seen.takeReplacedCount();
      if (replaced >= MIN_REPLACED && suspect(scroller)) break;
    }
    return moved;
  }

  // Scrolls once through all that has not been in view, for at most `timeout` ms. It stops early at a sign of a virtual
  // list. `size` grows when the page adds content.
  async function scrollThroughUnseen(timeout) {
    const deadline = performance.now() + timeout;
    target = null;
    for (const element of state.scrollListeners) {
      const drawsOwnScrollBar = isPane(element, DOWN) && !isScroller(element, DOWN);
      const isWideTable = isPane(element, ACROSS) && element.querySelector("[role=row]");
      if (drawsOwnScrollBar || isWideTable) suspect(element);
    }
    const size = document.getElementsByTagName("*").length;
    let moved = !newSuspects.length && (await scrollListenersToEnd(deadline));
    if (!newSuspects.length && (await visitLazyElements(deadline))) moved = true;
    return { moved, size, timedOut: performance.now() >= deadline, mayBeVirtual: newSuspects.length > 0 };
  }

  // Scrolls everything back. Returns whether that replaced rows, which are then missing from the capture.
  async function restorePositions() {
    seen.takeReplacedCount();
    for (const [scroller, position] of originalPositions) scrollTo(scroller, position);
    await handlersDone();
    return seen.takeReplacedCount() >= MIN_REPLACED && !readLists.length;
  }

  // The `scroll` action

  function matches(kind, expression) {
    if (kind === "xpath") {
      const result = document.evaluate(expression, document, null, XPathResult.ORDERED_NODE_SNAPSHOT_TYPE);
      return Array.from({ length: result.snapshotLength }, (_, i) => result.snapshotItem(i)).filter((node) => node instanceof Element);
    }
    const elements = tracker.documentAndShadowRoots().flatMap((root) => [...root.querySelectorAll(kind === "css" ? expression : "*")]);
    if (kind === "css") return elements;
    const hasText = (element) => element.textContent.toLowerCase().includes(expression.trim().toLowerCase());
    return elements.filter((element) => hasText(element) && ![...element.children].some(hasText));
  }

  // Returns the panes that the action means, the largest first: its element or those inside it, or else the one around it.
  function targetPanes(axis) {
    const isPage = target === document.documentElement || target === document.body;
    const elements = tracker.documentAndShadowRoots().flatMap((root) => [...root.querySelectorAll("*")]);
    const panes = largestFirst(elements.filter((element) => element !== page() && isPane(element, axis) && (isPage || contains(target, element))));
    if (isPage) panes.unshift(page());
    else if (!panes.length) panes.push(closestScroller(target, axis, isPane));
    return panes.filter((pane) => overflows(pane, axis));
  }

  // Starts a `scroll` action. Returns whether its element is in this frame.
  function chooseTarget(kind, expression) {
    const all = matches(kind, expression);
    target = all.find((element) => element.checkVisibility()) ?? all[0] ?? null;
    if (!target) return false;
    seen.watch();
    // Other panes are scrolled too if they may load more, since a page that scrolls a little often has its list in one.
    unfinished = targetPanes(DOWN).filter((pane, i) => i === 0 || state.scrollListeners.has(pane));
    return true;
  }

  // Scrolls the action's panes down by one screen. Returns whether one moved.
  async function scrollOneScreen() {
    for (const scroller of unfinished) {
      const before = scroller.scrollTop;
      await scrollAndWait(scroller, { top: before + viewSize(scroller, DOWN) * 0.8 });
      originalPositions.delete(scroller);
      if (scroller.scrollTop > before) return true;
    }
    return false;
  }

  // For virtual_lists.js

  // Returns the scrollers that may hold a virtual list, along each axis. An action reads every list again, because
  // an earlier action may have changed its rows.
  function takeSuspects() {
    const listens = (pane) => (pane === page() ? state.listensToPageScroll : state.scrollListeners.has(pane));
    const marked = newSuspects.splice(0);
    if (!target) {
      const isNear = (pane) => marked.some((other) => contains(other, pane) || contains(pane, other));
      const across = [...state.scrollListeners].filter((pane) => isPane(pane, ACROSS) && isNear(pane));
      return { down: largestFirst(marked.filter((pane) => overflows(pane, DOWN))), across: largestFirst(across), alreadyRead: readLists };
    }
    const across = targetPanes(ACROSS);
    return { down: targetPanes(DOWN).filter((pane) => listens(pane) || state.observedElements.size), across: across.filter(listens), alreadyRead: [] };
  }

  // The scroller stays at its start from now on, because the kept items are laid out from there.
  function markAsRead(scroller, lists) {
    furthestPositions.set(scroller, Infinity);
    originalPositions.delete(scroller);
    suspected.add(scroller);
    unfinished = unfinished.filter((pane) => pane !== scroller && (pane === page() || !lists.some((list) => contains(pane, list) && !contains(pane, scroller))));
    readLists.push(...lists);
  }

  return {
    DOWN,
    ACROSS,
    page,
    viewSize,
    contains,
    closestScroller,
    hasContent,
    shortTimersDone,
    scrollThroughUnseen,
    restorePositions,
    chooseTarget,
    scrollOneScreen,
    takeSuspects,
    markAsRead,
  };
})();
