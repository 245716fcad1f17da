// Runs inside a snapshot and each of its frames. It brings a search hit into view, wherever the page has hidden it.
// hit_buttons.js sends it the position of a hit. Every frame has an origin of its own, so frames talk by messages too.
addEventListener("DOMContentLoaded", () => {
  // For the number of each hit, this holds its priority and its elements: its marks, or the frame that it is in.
  const hits = new Map();
  (function collect(scope) {
    for (const element of scope.querySelectorAll("*")) {
      for (const entry of element.getAttribute("data-snapshot-hits")?.split(" ") ?? []) {
        const [number, priority] = entry.split(":").map(Number);
        if (!hits.has(number)) hits.set(number, { number, priority, elements: [] });
        hits.get(number).elements.push(element);
      }
      if (element.shadowRoot) collect(element.shadowRoot);
      if (element instanceof HTMLTemplateElement) collect(element.content);
    }
  })(document);

  const parentOf = (element) => element.assignedSlot ?? element.parentElement ?? element.parentNode?.host;
  const isOffPage = (box) => box.right + scrollX <= 0 || box.bottom + scrollY <= 0;
  const isRendered = (element) => element.checkVisibility({ visibilityProperty: true, opacityProperty: true });

  // These functions undo what was changed to show the current hit.
  let undo = [];
  function force(element, styles) {
    const before = element.getAttribute("style");
    for (const [name, value] of Object.entries(styles)) element.style.setProperty(name, value, "important");
    undo.push(() => (before === null ? element.removeAttribute("style") : element.setAttribute("style", before)));
  }

  function reveal(target) {
    if (!isRendered(target) && typeof showInWidget === "function") showInWidget(target);
    const ancestors = [];
    for (let element = target; element; element = parentOf(element)) ancestors.unshift(element);
    for (const element of ancestors) {
      if (element.localName === "details" && !element.querySelector("summary")?.contains(target)) element.open = true;
      const style = getComputedStyle(element);
      const isHidden = style.display === "none" || style.visibility !== "visible" || style.opacity === "0";
      if (isHidden || style.contentVisibility === "hidden") {
        force(element, { transition: "none", animation: "none", visibility: "visible", opacity: "1", "content-visibility": "visible" });
        if (style.display === "none") force(element, { display: "revert" });
        if (style.display === "none") force(element, { display: "block" });
      }
    }
    // Sizes mean something only now that every ancestor is displayed.
    const lineHeight = Math.min(target.getClientRects()[0]?.height ?? 0, 12);
    for (const element of ancestors.slice(2).reverse()) {
      const style = getComputedStyle(element);
      const box = element.getBoundingClientRect();
      if (style.overflow !== "visible" && style.display !== "inline" && Math.min(box.height, box.width) < lineHeight)
        force(element, { transition: "none", overflow: "visible", height: "auto", "max-height": "none", width: "auto", clip: "auto", "clip-path": "none" });
    }
    target.scrollIntoView({ block: "center", inline: "nearest", behavior: "instant" });
    // A drawer lies beside the page, and one of several stacked panels may lie under another.
    const floating = ancestors.findLast((element) => ["absolute", "fixed"].includes(getComputedStyle(element).position));
    if (floating && !isOnTop(target)) {
      force(floating, { transition: "none", position: "static", transform: "none", translate: "none" });
      target.scrollIntoView({ block: "center", inline: "nearest", behavior: "instant" });
    }
  }

  function isOnTop(element) {
    const box = element.getClientRects()[0];
    return box && element.getRootNode().elementFromPoint(box.x + box.width / 2, box.y + box.height / 2) === element;
  }

  let shownFrame = null;
  function show(number) {
    for (const restore of undo.reverse()) restore();
    undo = [];
    shownFrame?.postMessage({ hitNumber: null }, "*");
    const elements = hits.get(number)?.elements ?? [];
    if (!elements.length) return;
    const [first] = elements;
    reveal(first);
    shownFrame = first.contentWindow;
    if (shownFrame) return shownFrame.postMessage({ hitNumber: number }, "*");
    for (const mark of elements) force(mark, { background: "#ff9632", outline: "2px solid #c2410c" });
    parent.postMessage({ hitTop: first.getBoundingClientRect().top }, "*");
  }

  // A frame may be taller than the screen, and not every browser lets a frame scroll the page around it.
  function scrollToHitIn(frameWindow, hitTop) {
    const frame = [...hits.values()].map(({ elements }) => elements[0]).find((element) => element.contentWindow === frameWindow);
    if (!frame) return;
    scrollBy({ top: frame.getBoundingClientRect().top + hitTop - innerHeight / 2, behavior: "instant" });
    parent.postMessage({ hitTop: frame.getBoundingClientRect().top + hitTop }, "*");
  }

  // Only the outermost document of the snapshot keeps the list of hits and the position in it.
  let list = null;
  let position = 0;
  const report = () => list && parent.postMessage({ hitPosition: position, hitCount: list.length }, "*");
  function go(newPosition) {
    position = newPosition;
    show(list[position]?.number);
    report();
  }

  function open() {
    const all = [...hits.values()].sort((a, b) => a.number - b.number);
    const visible = new Set(all.filter(({ elements: [first] }) => isRendered(first) && !isOffPage(first.getBoundingClientRect())));
    // Many pages have a hidden copy of their menu for phones.
    list = all.filter((hit) => hit.priority || visible.has(hit));
    if (!list.length) list = all;
    const ranks = list.map((hit) => 2 * hit.priority + visible.has(hit));
    const positions = { "#snapshot-crawler-first-hit": 0, "#snapshot-crawler-last-hit": list.length - 1, "#snapshot-crawler-hit": ranks.indexOf(Math.max(...ranks)) };
    // Any other fragment names a place that the reader asked for.
    position = -1;
    if (location.hash in positions) go(positions[location.hash]);
    else report();
  }

  addEventListener("message", ({ source, data }) => {
    if (source !== parent) {
      if (Number.isFinite(data?.hitTop)) scrollToHitIn(source, data.hitTop);
    } else if (data?.hitNumber !== undefined) show(data.hitNumber);
    else if (list && Number.isInteger(data?.goToHit)) go(data.goToHit);
    else if (data?.reportHits) report();
  });
  if (location.protocol.startsWith("http")) {
    addEventListener("load", open);
    addEventListener("hashchange", () => /^#snapshot-crawler-(first|last)-hit$/.test(location.hash) && open());
  }
});
