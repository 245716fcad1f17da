// Finds virtual lists, which hold only the items that are in view, and scrolls through them. list_items.js keeps the items.
// A "grid" is a set of lists that move together, such as a table's header, its body and its pinned columns. It has the
// scroller that moves it `down`, the one that moves it `across`, or both.
globalThis.virtualLists ??= (() => {
  const { DOWN, ACROSS, page, viewSize, hasContent, contains } = scrolling;
  const { List, shownChildren, centreOf } = listItems;
  const MAX_PROBED_SCROLLERS = 12;
  const MAX_SCREENS_ACROSS = 100;
  let grids = [];

  const directionOf = (scroller, axis) => (axis === ACROSS && getComputedStyle(scroller).direction === "rtl" ? -1 : 1);

  // Scrolls, and waits until the page has drawn the new items. Some grids follow only one axis at a time.
  async function move(scroller, axis, offset) {
    if (!scroller || scroller[axis.offset] === offset) return;
    scroller.scrollTo({ [axis.start]: offset, behavior: "instant" });
    const changesAtStart = tracker.state.contentChanges;
    for (let frames = 0, quietFrames = 0; quietFrames < 2 && frames < 20; frames++) {
      const changes = tracker.state.contentChanges;
      await tracker.nextFrame();
      quietFrames = changes === tracker.state.contentChanges ? quietFrames + 1 : 0;
    }
    if (changesAtStart === tracker.state.contentChanges) await scrolling.shortTimersDone();
  }

  // Finding the lists

  // Runs `action`. Returns a map from each element to its children that were added or removed, or whose content changed.
  async function changesDuring(action) {
    const changed = new Map();
    const add = (parent, child) => changed.set(parent, (changed.get(parent) ?? new Set()).add(child));
    const observer = new MutationObserver((records) => {
      for (const { target, addedNodes, removedNodes, attributeName } of records) {
        // A list that reuses its nodes for equal rows changes only their positions.
        if (attributeName && getComputedStyle(target).position !== "absolute") continue;
        for (const node of [...addedNodes, ...removedNodes]) if (node.nodeType === Node.ELEMENT_NODE) add(target, node);
        for (let node = target; node.parentNode; node = node.parentNode) add(node.parentNode, node);
      }
    });
    const options = { subtree: true, childList: true, characterData: true, attributeFilter: ["style"] };
    for (const root of tracker.documentAndShadowRoots()) observer.observe(root, options);
    await action();
    await scrolling.shortTimersDone();
    observer.disconnect();
    return changed;
  }

  // Some lists build their whole table again at each step. Then the items are some levels below the element that stays.
  function innermostList(element) {
    while (element.children.length && element.children.length < 3)
      element = [...element.children].reduce((a, b) => (b.textContent.length >= a.textContent.length ? b : a));
    return element;
  }

  const positionsIn = (container, axis) =>
    shownChildren(container).filter(({ node }) => hasContent(node)).map(({ rect }) => centreOf(rect, axis));
  const hasNear = (positions, position) => positions.some((other) => Math.abs(other - position) < 3);

  // Scrolls away and back. Returns a function for each list whose items differ there, which finds its element.
  async function probe(scroller, axis, inSteps = false) {
    const direction = directionOf(scroller, axis);
    const original = scroller[axis.offset];
    await move(scroller, axis, 0);
    const stops = inSteps ? [1, 2, 3].map((screens) => screens * viewSize(scroller, axis)) : [scroller[axis.total]];
    const visit = async (offsets) => {
      for (const offset of offsets) await move(scroller, axis, direction * offset);
    };
    const outward = await changesDuring(() => visit(stops));
    const distance = scroller[axis.offset];
    const candidates = [];
    for (const [element, children] of outward) {
      if (!(element instanceof Element) || !element.isConnected || (element !== scroller && contains(element, scroller))) continue;
      const wasRebuilt = element.children.length < 3 && [...children].some((child) => !child.isConnected && innermostList(child).children?.length);
      const locate = wasRebuilt ? () => innermostList(element) : () => element;
      if (children.size > 1) candidates.push({ element, locate, far: positionsIn(locate(), axis).map((position) => position + distance) });
    }
    const back = await changesDuring(() => visit([...stops.toReversed().slice(1), 0]));
    let lists = candidates.filter((candidate) => {
      const { element, locate, far } = candidate;
      const near = (candidate.near = positionsIn(locate(), axis));
      const differs = near.some((position) => !hasNear(far, position)) || far.some((position) => !hasNear(near, position));
      return back.get(element)?.size > 1 && differs && near.some((position) => Math.abs(position - near[0]) > 3);
    });
    // A fixed box that describes what is in view also changes. But it does not move with the content.
    const mayBeFixed = ({ element }) => scroller === page() || !contains(scroller, element);
    if (lists.some(mayBeFixed)) {
      await move(scroller, axis, direction * 7);
      lists = lists.filter((list) => !mayBeFixed(list) || positionsIn(list.locate(), axis).some((position) => !hasNear(list.near, position)));
    }
    await move(scroller, axis, lists.length ? 0 : original);
    // Some lists leave their old items in place after a jump.
    if (!lists.length && !inSteps && candidates.some(({ far }) => far.length > 2)) return probe(scroller, axis, true);
    return lists.filter(({ element }) => !lists.some((other) => other.element !== element && contains(other.element, element))).map(({ locate }) => locate);
  }

  function depthBelow(ancestor, element) {
    let depth = 0;
    for (; element !== ancestor; element = element.parentElement) depth++;
    return depth;
  }

  // `found` are the lists that move with this sideways scroller. They join the grid whose rows they are in, if any.
  function addColumns(scroller, found) {
    const listAround = (grid, locate) => grid.lists.find((list) => list.movesDown && list.locate().contains(locate()));
    let grid = grids.find((grid) => found.some((locate) => listAround(grid, locate)));
    if (!grid) grids.push((grid = { lists: [] }));
    if (grid.across) return;
    grid.across = scroller;
    for (const locate of found) {
      const rows = listAround(grid, locate);
      if (!rows) grid.lists.push(new List(locate, { movesDown: false, movesAcross: true }));
      else if (rows.locate() === locate()) rows.movesAcross = true;
      else rows.cellDepth = Math.max(rows.cellDepth, depthBelow(rows.locate(), locate()));
    }
  }

  // Looks for lists in the scrollers that scrolling.js suspects. Returns how many grids there are to read.
  async function find() {
    grids = [];
    seen.watch();
    const suspects = scrolling.takeSuspects();
    const isKnown = (locate) => suspects.alreadyRead.includes(locate()) || grids.some((grid) => grid.lists.some((list) => list.locate() === locate()));
    const holdsKnownList = (scroller) => grids.some((grid) => grid.lists.some((list) => contains(scroller, list.locate())));
    for (const scroller of suspects.down.slice(0, MAX_PROBED_SCROLLERS)) {
      if (scroller !== page() && holdsKnownList(scroller)) continue;
      const moved = await probe(scroller, DOWN);
      const found = moved.filter((locate) => !isKnown(locate));
      // A scroll bar that is an element of its own moves the same lists as their pane does.
      if (moved.length && !found.length) scrolling.markAsRead(scroller, []);
      if (found.length) grids.push({ down: scroller, lists: found.map((locate) => new List(locate, { movesDown: true, movesAcross: false })) });
    }
    for (const scroller of suspects.across.slice(0, MAX_PROBED_SCROLLERS)) {
      if (grids.some(({ across }) => across && isStacked(across, scroller))) continue;
      const found = await probe(scroller, ACROSS);
      if (found.length && !found.some((locate) => isKnown(locate) && grids.some((grid) => grid.across))) addColumns(scroller, found);
    }
    return grids.length;
  }

  // Whether two scrollers touch, as the body of a table does with its header or its scroll bar.
  function isStacked(first, second) {
    const [a, b] = [first.getBoundingClientRect(), second.getBoundingClientRect()];
    return first !== page() && a.top <= b.bottom + 2 && b.top <= a.bottom + 2 && a.left < b.right && b.left < a.right;
  }

  // Reading the lists

  function viewOf({ down, across }) {
    const scroller = down ?? across;
    const rect = scroller === page() ? new DOMRect(0, 0, innerWidth, innerHeight) : scroller.getBoundingClientRect();
    return {
      top: down?.scrollTop ?? 0,
      left: across?.scrollLeft ?? 0,
      direction: directionOf(scroller, ACROSS),
      centreX: centreOf(rect, ACROSS),
      centreY: centreOf(rect, DOWN),
      height: rect.height,
    };
  }

  function record(grid, isNewScreen) {
    for (const list of grid.lists) list.record(viewOf(grid), isNewScreen);
  }

  // Moves one screen on. Returns false at the end.
  async function advance(grid, axis, distance = 0) {
    const scroller = axis === DOWN ? grid.down : grid.across;
    const before = scroller[axis.offset];
    if (Math.abs(before) >= scroller[axis.total] - viewSize(scroller, axis) - 1) return false;
    // Pinned columns hide a part of the pane. An odd step is seldom a whole number of items, so it shows which items are pinned.
    const step = Math.max(distance, viewSize(scroller, axis) * 0.8) | 1;
    await move(scroller, axis, before + directionOf(scroller, axis) * step);
    return scroller[axis.offset] !== before;
  }

  // Records the rows that the grid shows now, with all their columns.
  async function readScreen(number) {
    const grid = grids[number];
    record(grid, true);
    if (!grid.down || !grid.across) return;
    for (let screens = 0; screens < MAX_SCREENS_ACROSS && (await advance(grid, ACROSS)); screens++) record(grid, false);
    await move(grid.across, ACROSS, 0);
  }

  // Moves the grid to its next rows. Returns false at its end.
  function nextScreen(number) {
    const grid = grids[number];
    if (!grid.down) return advance(grid, ACROSS);
    const reaches = grid.lists.filter((list) => list.movesDown).map((list) => list.reach(viewOf(grid)));
    return advance(grid, DOWN, Math.min(...reaches, viewSize(grid.down, DOWN) * 1.5) - 2);
  }

  async function rewind(number) {
    await move(grids[number].down, DOWN, 0);
    await move(grids[number].across, ACROSS, 0);
  }

  function keep(number) {
    const grid = grids[number];
    for (const list of grid.lists) list.keep(viewOf(grid));
    scrolling.markAsRead(grid.down ?? grid.across, grid.lists.map((list) => list.locate()));
  }

  return { find, readScreen, nextScreen, rewind, keep };
})();
