// Draws outlines around elements. They are in a separate layer, so the page's own elements are never changed.
globalThis.highlights = (() => {
  const NUMBER_ATTRIBUTE = "data-snapshot-node";
  const MAX_HIDDEN = 2000;
  const shadowOf = (element) => element.shadowRoot ?? tracker.state.roots.get(element);
  const childrenOf = (parent) => [...parent.children].filter((child) => child.localName !== "snapshot-crawler-panel");

  // Yields the document, and every shadow root and accessible frame inside it.
  function* scopes(scope = document) {
    yield scope;
    for (const element of scope.querySelectorAll("*")) {
      if (element.localName === "snapshot-crawler-panel") continue;
      const inner = shadowOf(element) ?? element.contentDocument;
      if (inner) yield* scopes(inner);
    }
  }

  let elementsByNumber;
  function findByNumber(number) {
    if (!elementsByNumber) {
      const elements = [...scopes()].flatMap((scope) => [...scope.querySelectorAll(`[${NUMBER_ATTRIBUTE}]`)]);
      elementsByNumber = new Map(elements.map((element) => [Number(element.getAttribute(NUMBER_ATTRIBUTE)), element]));
    }
    return elementsByNumber.get(number);
  }

  // Returns the element at an address. On a saved page, an address is the element's number.
  // On a live page, it is the list of steps from the root element: a child's index, "shadow" or "frame".
  function find(address) {
    if (typeof address === "number") return findByNumber(address);
    if (!address) return null;
    let node = document.documentElement;
    for (const step of address) {
      if (!node) break;
      if (step === "frame") {
        // The content of a frame from another origin is not accessible, so the frame itself is outlined.
        if (!node.contentDocument) break;
        node = node.contentDocument.documentElement;
      } else if (step === "shadow") {
        node = shadowOf(node);
      } else {
        node = childrenOf(node)[step];
      }
    }
    return node;
  }

  function addressOf(element) {
    if (location.protocol === "file:") return Number(element.closest(`[${NUMBER_ATTRIBUTE}]`)?.getAttribute(NUMBER_ATTRIBUTE));
    const steps = [];
    let node = element;
    while (node !== document.documentElement) {
      const frame = node.parentNode?.defaultView?.frameElement;
      if (node.nodeType === Node.DOCUMENT_FRAGMENT_NODE) {
        steps.unshift("shadow");
        node = node.host;
      } else if (frame) {
        steps.unshift("frame");
        node = frame;
      } else {
        steps.unshift(childrenOf(node.parentNode).indexOf(node));
        node = node.parentNode;
      }
    }
    return steps;
  }

  // Returns the outermost elements that styles hide. A capture cannot tell which those are.
  function hiddenElements(owner = document) {
    const hidden = [];
    const pending = [...(owner.body?.children ?? [])];
    while (pending.length && hidden.length < MAX_HIDDEN) {
      const element = pending.pop();
      if (getComputedStyle(element).display === "none") hidden.push(element);
      else for (const child of childrenOf(element)) pending.push(child);
    }
    return hidden;
  }

  // Returns an element's rectangle in the coordinates of the top window.
  function boxOf(element) {
    let { x, y, width, height } = element.getBoundingClientRect();
    for (let frame = element.ownerDocument.defaultView?.frameElement; frame; frame = frame.ownerDocument.defaultView.frameElement) {
      const outer = frame.getBoundingClientRect();
      [x, y] = [x + outer.x + frame.clientLeft, y + outer.y + frame.clientTop];
    }
    return { x, y, width, height };
  }

  // Replaces the layer's content. Each group is {elements, colour, label, kind}, and its first element gets the label.
  function draw(layer, groups) {
    const outlines = [];
    const labelled = new Map(); // element → the outline that shows its labels
    for (const { elements, colour, label, kind = "" } of groups) {
      for (const [index, element] of elements.filter((element) => element?.isConnected).entries()) {
        const { x, y, width, height } = boxOf(element);
        if (!width && !height) continue;
        const outline = document.createElement("div");
        outline.className = `highlight ${kind}`;
        outline.style.cssText = `left:${x + scrollX}px;top:${y + scrollY}px;width:${width}px;height:${height}px;--colour:${colour}`;
        if (label && index === 0) {
          // Several fields may read one element. They share a label, because separate ones would cover each other.
          const earlier = labelled.get(element);
          if (earlier) earlier.dataset.label += `, ${label}`;
          else {
            outline.dataset.label = label;
            labelled.set(element, outline);
          }
        }
        outlines.push(outline);
      }
    }
    layer.replaceChildren(...outlines);
  }

  return { find, addressOf, draw, scopes, hiddenElements };
})();
