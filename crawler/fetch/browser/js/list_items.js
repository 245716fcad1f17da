// Collects the items of a virtual list while it is scrolled. An item is a row, a card or a cell.
// Items are told apart by their position in the scrolled content. Their nodes cannot tell them apart, because a list
// may reuse one node for many rows, and their text cannot, because two rows may be equal.
globalThis.listItems ??= (() => {
  const { DOWN, ACROSS, hasContent } = scrolling;
  // A copy in a document that has no window loads no images and runs no custom element's code.
  const inertDocument = document.implementation.createHTMLDocument();

  function rectOf(element) {
    if (getComputedStyle(element).display !== "contents") return element.getBoundingClientRect();
    const range = new Range();
    range.selectNodeContents(element);
    return range.getBoundingClientRect();
  }

  // Returns the children that are shown. A list hides the nodes that it is not using, or moves them far away.
  function shownChildren(container) {
    const limit = container.getBoundingClientRect().top - 5000;
    const isUnused = ({ visibility, position }) => visibility !== "visible" && position === "absolute";
    return [...container.children]
      .map((node) => ({ node, rect: rectOf(node) }))
      .filter(({ node, rect }) => rect.width && rect.height && rect.bottom > limit && !isUnused(getComputedStyle(node)));
  }

  const centreOf = (rect, axis) => rect[axis.start] + rect[axis.size] / 2;

  function isSticky(element, axis) {
    const style = getComputedStyle(element);
    if (style.display === "contents") return Boolean(element.firstElementChild) && isSticky(element.firstElementChild, axis);
    return style.position === "fixed" || (style.position === "sticky" && (style[axis.start] !== "auto" || style[axis.end] !== "auto"));
  }

  // The copy also gets what cloning leaves out: the file that an image chose, and the content of shadow roots.
  function copyOf(node) {
    const copy = inertDocument.importNode(node, false);
    if (node.localName === "img" && node.currentSrc) copy.setAttribute("src", node.currentSrc);
    for (const child of node.childNodes) copy.appendChild(copyOf(child));
    const root = tracker.state.roots.get(node);
    if (root && !copy.shadowRoot) {
      const rootCopy = copy.attachShadow({ mode: "open" });
      for (const child of root.childNodes) rootCopy.appendChild(copyOf(child));
      for (const sheet of root.adoptedStyleSheets) rootCopy.appendChild(inertDocument.createElement("style")).textContent = styles.sheetText(sheet);
    }
    return copy;
  }

  // What is shown at one moment. `view` says how far the content has been scrolled: see `viewOf` in virtual_lists.js.
  function sightings(container, view) {
    return shownChildren(container).map(({ node, rect }) => ({
      node,
      text: node.textContent,
      width: rect.width,
      height: rect.height,
      viewX: centreOf(rect, ACROSS),
      viewY: centreOf(rect, DOWN),
      x: view.direction * (centreOf(rect, ACROSS) + view.left),
      y: centreOf(rect, DOWN) + view.top,
    }));
  }

  const isSameLine = (a, b) => Math.abs(a.y - b.y) < Math.min(a.height, b.height) / 2;
  const isSameColumn = (a, b) => Math.abs(a.x - b.x) < Math.min(a.width, b.width) / 2;

  // A pinned item stays where it is while the others move. It belongs at the start or at the end of the content.
  function findPinned(items, sighting, view, hasCells) {
    const { node, text, viewX, viewY } = sighting;
    if (isSticky(node, DOWN)) {
      const item = items.find((item) => item.node === node && (item.text === text || (hasCells && Math.abs(item.viewY - viewY) < 1)));
      if (item) {
        if (viewY < view.centreY) sighting.y = item.y;
        return item;
      }
    }
    const sticksAcross = isSticky(node, ACROSS);
    const staysInPlace = (item) => (sticksAcross && item.sticksAcross) || (item.node === node && Math.abs(item.viewX - viewX) < 0.5);
    const item = items.find((item) => item.text === text && isSameLine(item, sighting) && staysInPlace(item));
    sighting.sticksAcross = sticksAcross;
    if (item) sighting.x = view.direction * (viewX - view.centreX) < 0 ? Math.min(item.x, sighting.x) : Math.max(item.x, sighting.x);
    return item;
  }

  // Matches what is shown with the `known` items, and returns the item for each sighting. New items have no `copy`.
  function match(known, shown, view, hasCells) {
    const free = [...known];
    const take = (item) => item && free.splice(free.indexOf(item), 1)[0];
    const pinned = shown.map((sighting) => take(findPinned(free, sighting, view, hasCells)));
    return shown.map((sighting, i) => {
      const isSamePlace = (item) => isSameLine(item, sighting) && isSameColumn(item, sighting);
      return Object.assign(pinned[i] ?? take(free.find(isSamePlace)) ?? {}, sighting);
    });
  }

  // `cellDepth` says how many levels below the item its cells are. It is 0 for an item that is always shown whole.
  function update(item, view, cellDepth) {
    const { node, text, viewY, height } = item;
    if (cellDepth && node.firstElementChild) {
      item.copy ??= inertDocument.importNode(node, false);
      item.parts ??= [];
      if (cellDepth === 1) updateCells(item, view);
      else for (const [i, child] of [...node.children].entries()) update(Object.assign((item.parts[i] ??= {}), { node: child, text: child.textContent }), view, cellDepth - 1);
      return;
    }
    // An item may lose its content off screen, or a blank cell may take its place.
    const isOffScreen = Math.abs(viewY - view.centreY) > (height + view.height) / 2;
    if (item.parts || (item.copy && (isOffScreen || !text.trim()) && text.length < item.copy.textContent.length)) return;
    item.copy = copyOf(node);
  }

  function updateCells(row, view) {
    const shown = sightings(row.node, view).map((sighting) => ({ ...sighting, y: 0 }));
    for (const cell of match(row.parts, shown, view, false)) {
      if (!cell.copy) row.parts.push(cell);
      update(cell, view, 0);
    }
  }

  // An empty element that covers other items only holds the space for them.
  const isSpacer = (item, items) => !hasContent(item.copy) && items.some((other) => other.width < item.width - 1 && Math.abs(other.x - item.x) < item.width / 2);

  // Returns the node to write for an item. The page's own node is best, because it has the current state.
  function nodeFor(item, childrenOf) {
    const isLive = item.isShown && item.node.isConnected && item.node.textContent === item.text;
    if (!item.parts) return isLive && item.text.length >= item.copy.textContent.length ? item.node : item.copy;
    const node = isLive ? item.node : item.copy;
    const parts = item.parts.filter((part) => !isSpacer(part, item.parts)).sort((a, b) => a.x - b.x || 0);
    childrenOf.set(node, parts.map((part) => nodeFor(part, childrenOf)));
    return node;
  }

  class List {
    items = [];
    // The items of this screen and of the one before. Only they can be met again.
    #previous = [];
    #current = [];
    #drift = 0;

    // `locate` returns the element that holds the items. The other arguments say along which axes items come and go.
    constructor(locate, { movesDown, movesAcross }) {
      Object.assign(this, { locate, movesDown, movesAcross, cellDepth: 0 });
    }

    #sightings(view) {
      const offsets = { top: this.movesDown ? view.top + this.#drift : 0, left: this.movesAcross ? view.left : 0 };
      const all = sightings(this.locate(), { ...view, ...offsets });
      if (!this.movesDown) return all.map((sighting) => ({ ...sighting, y: 0 }));
      const shown = all.filter(({ node }) => hasContent(node) || (this.movesAcross && all.length > 2));
      // A row that is wider than the pane is still the same row when it has moved sideways.
      return this.cellDepth ? shown.map((sighting) => ({ ...sighting, x: 0 })) : shown;
    }

    // A list that measures its rows moves them all when it corrects an estimated height. A row that was also on the
    // previous screen shows by how much.
    #correctDrift(view) {
      const shifts = this.#sightings(view)
        .filter(({ node, text }) => text.trim() && !isSticky(node, DOWN))
        .flatMap(({ text, y }) => this.#previous.filter((item) => item.text === text).map((item) => item.y - y));
      const smallest = shifts.sort((a, b) => Math.abs(a) - Math.abs(b))[0];
      if (Math.abs(smallest) < view.height) this.#drift += smallest;
    }

    // Records what is shown. `isNewScreen` is false if the pane has only moved sideways since the last call.
    record(view, isNewScreen) {
      if (isNewScreen && this.movesDown) {
        [this.#previous, this.#current] = [this.#current, []];
        if (!this.cellDepth && !this.movesAcross) this.#correctDrift(view);
      }
      const known = new Set([...this.#previous, ...this.#current]);
      const items = match(known, this.#sightings(view), view, this.cellDepth > 0);
      for (const item of items) {
        if (!item.copy) this.items.push(item);
        update(item, view, this.cellDepth);
      }
      this.#current = [...new Set([...this.#current, ...items])];
    }

    // Returns how far the pane can move down so that the last row that is rendered now is still rendered.
    // Images may load only in view, so a list that has some skips nothing.
    reach(view) {
      if (this.locate().querySelector("img")) return 0;
      let [top, bottom] = [0, view.height / 2];
      for (const { viewY, height, node } of this.#sightings(view).sort((a, b) => a.y - b.y)) {
        const start = viewY - height / 2 - (view.centreY - view.height / 2);
        if (start > bottom + height) break;
        if (!isSticky(node, DOWN)) [top, bottom] = [start, Math.max(bottom, start + height)];
      }
      return top;
    }

    // Makes captures show all the items. Call it when the pane is back at its start.
    keep(view) {
      this.#drift = 0;
      const container = this.locate();
      const shown = this.#sightings(view);
      const end = Math.max(...shown.map(({ y, height }) => y + height));
      const first = this.items.filter(({ y, node }) => y <= end || isSticky(node, DOWN));
      for (const sighting of shown) {
        const item = first.find((item) => !item.isShown && ((isSameLine(item, sighting) && isSameColumn(item, sighting)) || (item.node === sighting.node && isSticky(item.node, DOWN))));
        if (item && (item.parts || item.text === sighting.text)) Object.assign(item, { node: sighting.node, text: sighting.text, isShown: true });
      }
      let items = this.items.toSorted((a, b) => (isSameLine(a, b) ? a.x - b.x : a.y - b.y));
      if (!this.movesDown) items = items.filter((item) => !isSpacer(item, items));
      if (items.length) seen.keep(container, (childrenOf) => this.#addChildren(container, items, childrenOf));
    }

    // The items go where the first of them is now. Other children stay, unless they only hold the space for items.
    #addChildren(container, items, childrenOf) {
      const rendered = shownChildren(container).map(({ node }) => node);
      const rows = [...container.children].filter((node) => hasContent(node) && (rendered.includes(node) || node.checkVisibility()));
      const areInFlow = rows.some((node) => !/absolute|fixed/.test(getComputedStyle(node).position));
      const replaced = new Set(areInFlow || this.movesAcross ? [...rows, ...rendered] : rows);
      const children = [...container.childNodes];
      const position = Math.max(children.findIndex((node) => replaced.has(node)), 0);
      const others = children.filter((node) => !replaced.has(node));
      childrenOf.set(container, [...others.slice(0, position), ...items.map((item) => nodeFor(item, childrenOf)), ...others.slice(position)]);
    }
  }

  return { List, shownChildren, centreOf };
})();
