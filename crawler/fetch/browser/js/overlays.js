// Finds what lies over the page: consent boxes, dialogs and their backdrops. It accepts and rejects nothing.
//
// A "layer" is an element with a fixed position. Layers are found by hit testing, which is quick on a page of any
// size, and finds just those that a reader would meet.
globalThis.overlays ??= (() => {
  const CONSENT_NAME = /cookie|consent|gdpr|onetrust|didomi|usercentrics|sp_message|qc-cmp|truste\b|cmplz|iubenda/i;
  const CONSENT_TEXT = /cookie|\bconsent\b|einwilligung|隐私(政策|协议|设置)/i;
  const ACCEPT_TEXT = /accept|agree|allow|got it|\bok\b|reject|understand|akzeptieren|zustimmen|aceptar|同意|接受|知道了|允许/i;
  const DIALOG = "dialog[open], [role=dialog], [role=alertdialog], [aria-modal=true]";
  const CLOSE_NAME = /(?<![a-z])(close|dismiss)|Close|关闭/;
  const CLOSE_TEXT = /^(×|✕|✖|x|close|cancel|dismiss|no,? thanks|关\s*闭|取\s*消|我?知道了)$/i;
  const { closest, getAttribute, querySelector, querySelectorAll } = Element.prototype;

  const parentOf = (element) => element.parentElement ?? element.getRootNode().host;
  const isPage = (element) => element === document.body || element === document.documentElement;
  const namesOf = (element) => ["id", "class", "aria-label", "title"].map((name) => getAttribute.call(element, name) ?? "").join(" ");
  const textOf = (element) => `${element.innerText ?? ""}`.trim();
  const holdsPageContent = (element) => element.localName === "main" || querySelector.call(element, "main, [role=main], article");
  const buttonsIn = (element) => [...querySelectorAll.call(element, "button, a, [role=button], [class*=btn], [class*=button]")];

  // Returns the elements at a point, topmost first. Those in a shadow root come before their host.
  function elementsAt(root, x, y) {
    const own = root.elementsFromPoint(x, y).filter((element) => element.getRootNode() === root);
    return own.flatMap((element) => {
      const inner = tracker.state.roots.get(element);
      return inner ? [...elementsAt(inner, x, y), element] : [element];
    });
  }

  // Returns the layers that lie over the page's own content at one of several points.
  function visibleLayers() {
    const layers = new Set();
    const layerOf = (element) => {
      while (element && !isPage(element) && getComputedStyle(element).position !== "fixed") element = parentOf(element);
      return element && !isPage(element) ? element : null;
    };
    for (const x of [0.5, 0.04, 0.96])
      for (const y of [0.5, 0.02, 0.88, 0.97])
        for (const element of elementsAt(document, x * innerWidth, y * innerHeight)) {
          const layer = layerOf(element);
          if (layer) layers.add(layer);
          else if (!tracker.state.roots.has(element)) break;
        }
    return [...layers];
  }

  function coversScreen(element) {
    const { width, height } = element.getBoundingClientRect();
    return width >= 0.95 * innerWidth && height >= 0.95 * innerHeight;
  }

  // A backdrop dims the page. An application that fills the screen has a solid background or none.
  function isBackdrop(element) {
    if (!coversScreen(element) || holdsPageContent(element)) return false;
    const { backgroundColor, opacity, backdropFilter } = getComputedStyle(element);
    const alpha = opacity * (backgroundColor.match(/(?:^rgba\(.*,|\/) ?([\d.]+)\)$/)?.[1] ?? 1);
    return (alpha > 0.05 && alpha < 1) || backdropFilter !== "none";
  }

  function isConsentBox(element) {
    if (isPage(element) || holdsPageContent(element)) return false;
    const text = textOf(element);
    if (text.length > 8000) return false;
    if (text.length < 2500 && CONSENT_TEXT.test(text) && !querySelector.call(element, "nav, input[type=password], input[type=tel]")) {
      const accepts = (button) => textOf(button).length < 40 && ACCEPT_TEXT.test(textOf(button));
      if (buttonsIn(element).some(accepts)) return true;
    }
    // The name may be on a wrapper that holds nothing else, or on the only thing inside.
    const named = [element, ...element.children].filter((part) => textOf(part).length >= 0.8 * text.length);
    for (let above = parentOf(element); above && !isPage(above) && textOf(above).length <= text.length + 20; above = parentOf(above))
      if (!holdsPageContent(above)) named.push(above);
    return named.some((part) => CONSENT_NAME.test(namesOf(part)));
  }

  function isCloseControl(element) {
    const { width, height } = element.getBoundingClientRect();
    if (!width || !height || width > 300 || height > 100) return false;
    const names = `${namesOf(element)} ${Element.prototype.getAttributeNames.call(element).join(" ")}`;
    return CLOSE_NAME.test(names) || (element.matches("button, a, [role=button]") && CLOSE_TEXT.test(textOf(element)));
  }

  // Returns the outermost close controls inside these elements.
  function closeControlsIn(elements) {
    const all = [...new Set(elements.flatMap((element) => [...querySelectorAll.call(element, "*")]))].filter(isCloseControl);
    return all.filter((control) => !all.some((other) => other !== control && other.contains(control)));
  }

  // Returns the part of a layer that is a dialog, if there is one.
  function dialogIn(layer) {
    if (closest.call(layer, DIALOG)) return layer;
    const dialog = [...querySelectorAll.call(layer, DIALOG)].find((element) => element.checkVisibility());
    return dialog && (textOf(dialog).length >= 0.8 * textOf(layer).length ? layer : dialog);
  }

  // `consent` and `dialog` each list the elements to hide, with the backdrops among them.
  function find() {
    if (window !== top || !document.body) return { consent: [], dialog: [] };
    const layers = visibleLayers();
    const consent = layers.filter(isConsentBox);
    const others = layers.filter((layer) => !consent.some((box) => box.contains(layer)));
    const backdrops = others.filter(isBackdrop);
    const holdsOnlyConsent = (layer) => textOf(layer).length <= consent.filter((box) => layer.contains(box)).map(textOf).join().length;
    const dialog = others.map(dialogIn).filter((element) => element && !holdsOnlyConsent(element));
    if (consent.length && !dialog.length) {
      const blocksPage = (layer) => coversScreen(layer) && holdsOnlyConsent(layer) && !querySelector.call(layer, "img, canvas, video, iframe");
      return { consent: [...consent, ...others.filter(blocksPage)], dialog: backdrops.filter((layer) => !blocksPage(layer)) };
    }
    if (backdrops.length) {
      // Whatever lies over a backdrop in the middle of the screen belongs to the dialog.
      const middle = elementsAt(document, innerWidth / 2, innerHeight / 2);
      const above = middle.slice(0, Math.max(middle.findIndex((element) => backdrops.includes(element)), 0));
      dialog.push(...backdrops, ...others.filter((layer) => above.includes(layer)));
    }
    return { consent, dialog: [...new Set(dialog)] };
  }

  // Returns a map from elements to the CSS that undoes what a box has done to stop scrolling and reading.
  function unlockStyles(hidden) {
    const unlocks = new Map();
    for (const element of [document.documentElement, document.body, ...querySelectorAll.call(document.body, ":scope > *")]) {
      if (hidden.some((box) => box.contains(element))) continue;
      const style = getComputedStyle(element);
      let css = "";
      if (isPage(element)) {
        if (/hidden|clip/.test(style.overflowY)) css += "overflow:visible!important;";
        if (style.position === "fixed") css += "position:static!important;";
        if (style.pointerEvents === "none") css += "pointer-events:auto!important;";
      }
      if (style.filter.includes("blur")) css += "filter:none!important;";
      if (css || element.inert) unlocks.set(element, css);
    }
    return unlocks;
  }

  // Returns a map from elements to the attributes that the capture gives them. docs/archive.md explains each.
  function marks() {
    const marked = new Map();
    const mark = (element, attributes) => marked.set(element, { ...marked.get(element), ...attributes });
    const { consent, dialog } = find();
    if (!consent.length && !dialog.length) return marked;
    for (const element of consent) mark(element, { _consent: "" });
    for (const element of dialog) mark(element, { _dialog: "" });
    for (const element of closeControlsIn(dialog)) mark(element, { _closes: getComputedStyle(element).position });
    for (const [element, css] of unlockStyles([...consent, ...dialog])) mark(element, { _unlock: css });
    return marked;
  }

  // Hides the consent boxes as the offline copy does. Returns a function that shows them again.
  function hideConsent() {
    const { consent, dialog } = find();
    const edits = consent.map((element) => [element, "display:none!important"]);
    if (consent.length && !dialog.length) edits.push(...unlockStyles(consent));
    const before = edits.map(([element]) => [element, element.style.cssText]);
    for (const [element, css] of edits) element.style.cssText += `;${css}`;
    return () => {
      for (const [element, css] of before.reverse()) element.style.cssText = css;
      // A box that is shown again repeats its entrance, and a capture would miss it while it is still off the screen.
      for (const animation of consent.flatMap((element) => element.getAnimations({ subtree: true })))
        if (Number.isFinite(animation.effect.getComputedTiming().endTime)) animation.finish();
    };
  }

  // This also removes the boxes that are hidden or small, and that hit testing therefore misses.
  function removeConsent() {
    const isOverlay = (element) => /fixed|sticky/.test(getComputedStyle(element).position) || element.localName === "dialog";
    const nearTop = document.querySelectorAll("body > *, body > * > *, body > * > * > *, body > * > * > * > *");
    const boxes = [...find().consent, ...[...nearTop].filter((element) => isOverlay(element) && isConsentBox(element))];
    if (!boxes.length) return;
    for (const [element, css] of unlockStyles(boxes)) {
      if (css) element.style.cssText += `;${css}`;
      element.inert = false;
    }
    for (const box of boxes) box.remove();
  }

  return { find, marks, hideConsent, removeConsent, closeControlsIn, coversScreen };
})();
