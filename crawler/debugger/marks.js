// Outlines on the page, drawn beside it so that the page itself is never changed.
globalThis.marks ??= (() => {
  const NUMBER = "data-snapshot-node";
  const shadowOf = (element) => element.shadowRoot ?? tracker.state.roots.get(element);
  const childrenOf = (parent) => [...parent.children].filter((child) => child.localName !== "snapshot-crawler-panel");

  function* scopes(scope = document) {
    yield scope;
    for (const element of scope.querySelectorAll("*")) {
      const inner = element.localName !== "snapshot-crawler-panel" && (shadowOf(element) ?? element.contentDocument);
      if (inner) yield* scopes(inner);
    }
  }

  let numbered;
  // An address is a number on a saved page, and the steps from the top on a live one.
  function find(address) {
    if (typeof address === "number") {
      numbered ??= new Map([...scopes()].flatMap((scope) => [...scope.querySelectorAll(`[${NUMBER}]`)]).map((one) => [+one.getAttribute(NUMBER), one]));
      return numbered.get(address);
    }
    let node = address && document.documentElement;
    for (const step of address ?? []) {
      // Of another site's frame, only the frame itself can be outlined.
      if (step === "frame" && !node?.contentDocument) break;
      node = node && (step === "frame" ? node.contentDocument.documentElement : step === "shadow" ? shadowOf(node) : childrenOf(node)[step]);
    }
    return node;
  }

  function addressOf(element) {
    if (location.protocol === "file:") return +element.closest(`[${NUMBER}]`)?.getAttribute(NUMBER);
    const steps = [];
    for (let node = element; node !== document.documentElement; ) {
      const frame = node.parentNode?.defaultView?.frameElement;
      steps.unshift(node.nodeType === 11 ? "shadow" : frame ? "frame" : childrenOf(node.parentNode).indexOf(node));
      node = node.nodeType === 11 ? node.host : (frame ?? node.parentNode);
    }
    return steps;
  }

  function boxOf(element) {
    let { x, y, width, height } = element.getBoundingClientRect();
    for (let frame = element.ownerDocument.defaultView?.frameElement; frame; frame = frame.ownerDocument.defaultView.frameElement) {
      const outer = frame.getBoundingClientRect();
      [x, y] = [x + outer.x + frame.clientLeft, y + outer.y + frame.clientTop];
    }
    return { x, y, width, height };
  }

  // `groups` are {elements, colour, label, kind}.
  function draw(layer, groups) {
    const boxes = groups.flatMap(({ elements, colour, label, kind = "" }) =>
      elements.filter((element) => element?.isConnected).map((element, index) => [boxOf(element), colour, index ? "" : label, kind]),
    );
    layer.replaceChildren(
      ...boxes.filter(([box]) => box.width || box.height).map(([{ x, y, width, height }, colour, label, kind]) => {
        const mark = document.createElement("div");
        mark.className = `mark ${kind}`;
        mark.style.cssText = `left:${x + scrollX}px;top:${y + scrollY}px;width:${width}px;height:${height}px;--colour:${colour}`;
        if (label) mark.dataset.label = label;
        return mark;
      }),
    );
  }

  return { find, addressOf, draw, scopes };
})();
