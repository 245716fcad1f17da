// Serialises one document as XML, from which exactly the same tree can be loaded. docs/archive.md gives the format.
globalThis.capture ??= (() => {
  const { state } = tracker;
  const frameIds = new WeakMap(); // frame element → the frame's id, which capture.py fills in
  // A field such as <input name="firstChild"> hides that property of its form, so these are read from the prototypes.
  const getter = (owner, name) => Function.prototype.call.bind(Object.getOwnPropertyDescriptor(owner.prototype, name).get);
  const [firstChild, nextSibling, nodeType] = ["firstChild", "nextSibling", "nodeType"].map((name) => getter(Node, name));
  const [localName, shadowRoot] = ["localName", "shadowRoot"].map((name) => getter(Element, name));
  const { getAttributeNames, getAttribute, matches } = Element.prototype;
  // A canvas becomes an image in the offline copy. These properties keep its size and position.
  const CANVAS_LAYOUT_PROPERTIES = `display position inset float width height min-width max-width min-height max-height margin padding
    border border-radius box-sizing box-shadow background-color vertical-align transform transform-origin opacity
    z-index visibility flex align-self justify-self order grid-area object-fit image-rendering filter mix-blend-mode`.split(/\s+/);

  // HTML elements are recognised by namespace, because `instanceof` fails for an element that another frame made.
  const XHTML = "http://www.w3.org/1999/xhtml";
  const ESCAPES = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\r": "&#13;", "\n": "&#10;", "\t": "&#9;", "\f": " " };
  const escapeCharacter = (character) => ESCAPES[character] ?? "\ufffd";
  const escapeText = (value) => value.replace(/[&<>\0-\x08\x0b-\x1f\ufffe\uffff]/g, escapeCharacter);
  const escapeAttribute = (value) => value.replace(/[&<"\0-\x1f\ufffe\uffff]/g, escapeCharacter);
  const xmlNames = new Map();
  // HTML allows characters in names that XML does not. Each is written as U and its code point.
  function xmlName(name) {
    if (!xmlNames.has(name)) {
      const encode = (character) => `U${character.codePointAt(0).toString(16).toUpperCase().padStart(6, "0")}`;
      xmlNames.set(name, name.toLowerCase().toWellFormed().replace(/^[^a-z]|^x(?=mlns$)|[^a-z0-9_.-]/gu, encode));
    }
    return xmlNames.get(name);
  }
  const booleanAttribute = (isOn) => (isOn ? "" : null);
  const isSecret = (input) => input.type === "password" || /password/.test(input.autocomplete) || wasSecret.has(input);
  const wasSecret = new WeakSet();
  // A "show password" button changes the input's type, so remember the inputs that a password was typed into.
  function rememberPasswordInput({ target }) {
    if (target.type === "password") wasSecret.add(target);
  }
  addEventListener("input", rememberPasswordInput, true);

  function sheetAttributes(element, warn) {
    const { sheet } = element;
    if (sheet?.disabled) return { _disabled: "" };
    const address = sheet?.href ? { _href: sheet.href } : {};
    // An empty <style> that has rules was filled by a script. That script may belong to another frame, in which case
    // this frame's hooks have reported nothing.
    const wasFilledByScript = sheet && !sheet.href && !element.textContent.trim() && element.localName === "style" && sheet.cssRules.length;
    if (!sheet || !(wasFilledByScript || state.editedStyleElements.has(element))) return address;
    try {
      return { ...address, _css: styles.sheetText(sheet, element.textContent) };
    } catch {
      return warn("a style sheet that a script changed could not be read");
    }
  }

  function canvasAttributes(canvas, warn) {
    if (!canvas.width || !canvas.height || !canvas.checkVisibility()) return {};
    try {
      return { _image: canvas.toDataURL(), _style: styles.computedCss(canvas, CANVAS_LAYOUT_PROPERTIES) };
    } catch {
      // The canvas holds another site's image. `_shoot` asks capture.py for a screenshot of this area instead.
      const { x, y, width, height } = canvas.getBoundingClientRect();
      if (window !== top) return warn("a frame's canvas holds another site's image, and could not be read");
      return { _style: styles.computedCss(canvas, CANVAS_LAYOUT_PROPERTIES), _shoot: [x + scrollX, y + scrollY, width, height].join(" ") };
    }
  }

  const frameAttributes = (element) => ({ _frame: frameIds.get(element) });
  // For each tag, a function that returns the element's current state as attributes. They replace the element's own
  // attributes of the same name, and null removes an attribute.
  const STATE_ATTRIBUTES = {
    __proto__: null,
    input(input) {
      if (isSecret(input)) return { value: null };
      if (input.type === "checkbox" || input.type === "radio") return { checked: booleanAttribute(input.checked) };
      return input.type === "file" || input.value === input.defaultValue ? {} : { value: input.value };
    },
    option: (option) => ({ selected: booleanAttribute(option.selected) }),
    img(image) {
      const isBroken = image.complete && !image.naturalWidth && image.currentSrc;
      return { _src: image.currentSrc || undefined, _width: drawnWidth(image), _broken: booleanAttribute(isBroken) };
    },
    canvas: canvasAttributes,
    style: sheetAttributes,
    link: sheetAttributes,
    video: mediaElements.attributesOf,
    audio: mediaElements.attributesOf,
    iframe: frameAttributes,
    frame: frameAttributes,
    object: frameAttributes,
    embed: frameAttributes,
  };

  // An image chosen from a srcset is drawn at a scale that cannot be known from the file alone.
  const drawnWidth = (image) =>
    image.naturalWidth && (image.srcset || image.parentNode?.localName === "picture") ? `${image.naturalWidth}` : undefined;

  // A screenshot shows the page as its offline copy will, so that `crawler verify` can compare the two.
  let undoAfterScreenshot = [];
  function beginScreenshot() {
    undoAfterScreenshot = [overlays.hideConsent(), carousels.showFirstSlides()];
    for (const animation of document.getAnimations()) if (animation instanceof CSSTransition) animation.finish();
  }
  const endScreenshot = () => undoAfterScreenshot.splice(0).forEach((undo) => undo());

  function capture(options, writeParts) {
    const undo = writeParts ? null : carousels.showFirstSlides();
    try {
      return serialise(options, writeParts);
    } finally {
      undo?.();
    }
  }

  return Object.assign(capture, { frameIds, beginScreenshot, endScreenshot });

  // Returns the XML and what belongs with it, or `exceededLimit` with the name of the limit that was passed.
  // If `writeParts` is given, it chooses what to write instead of the whole document.
  function serialise({ maxDepth, maxBytes }, writeParts) {
    const warnings = new Set();
    // Returns no attributes, so that an attribute function can end with `return warn(...)`.
    function warn(message) {
      warnings.add(message);
      return {};
    }
    const overrides = styles.overrides();
    const overlayMarks = writeParts ? new Map() : overlays.marks();
    const keptChildren = seen.children();
    const sheets = new Map();
    let xml = "";

    // Returns the positions, in the result's `sheets`, of the sheets that a document or shadow root has adopted.
    function adoptedSheetNumbers(root) {
      const active = root.adoptedStyleSheets.filter((sheet) => !sheet.disabled);
      for (const sheet of active) if (!sheets.has(sheet)) sheets.set(sheet, sheets.size);
      return active.length ? active.map((sheet) => sheets.get(sheet)).join(" ") : undefined;
    }

    function writeChildren(parent, depth) {
      if (keptChildren.has(parent)) for (const node of keptChildren.get(parent)) writeNode(node, depth);
      else for (let node = firstChild(parent); node; node = nextSibling(node)) writeNode(node, depth);
    }

    function writeNode(node, depth) {
      const type = nodeType(node);
      if (type === Node.TEXT_NODE || type === Node.CDATA_SECTION_NODE) xml += escapeText(node.data);
      else if (type === Node.ELEMENT_NODE) writeElement(node, depth + 1);
      else if (type === Node.COMMENT_NODE) xml += `<!--${node.data.replace(/[\0-\x08\x0b-\x1f\ufffe\uffff]/g, " ").replace(/-(?=-|$)/g, "- ")}-->`;
    }

    function writeElement(node, depth, extraAttributes, withContent = true) {
      if (depth > maxDepth) throw new RangeError("dom_depth");
      if (xml.length > maxBytes) throw new RangeError("dom_bytes");
      const tag = localName(node);
      if (tag === "snapshot-crawler-panel") return;
      if (tag in STATE_ATTRIBUTES && (tag === "style" || node.namespaceURI === XHTML)) extraAttributes = STATE_ATTRIBUTES[tag](node, warn);
      if (overrides.has(node)) extraAttributes = { ...extraAttributes, _style: (extraAttributes?._style ?? "") + overrides.get(node) };
      if (tag.includes("-")) extraAttributes = { ...extraAttributes, ...customElementAttributes(node) };
      // controls.js sets `marks` and `emptied` for the time of one capture.
      if (state.marks?.has(node)) extraAttributes = { ...extraAttributes, ...state.marks.get(node) };
      if (overlayMarks.has(node)) extraAttributes = { ...extraAttributes, ...overlayMarks.get(node) };
      const name = xmlName(tag);
      xml += `<${name}`;
      const written = [];
      for (const attribute of getAttributeNames.call(node)) {
        const key = xmlName(attribute);
        if (written.includes(key) || (extraAttributes && Object.hasOwn(extraAttributes, key))) continue;
        written.push(key);
        xml += ` ${key}="${escapeAttribute(getAttribute.call(node, attribute) ?? node.attributes[attribute]?.value ?? "")}"`;
      }
      for (const key in extraAttributes) if (extraAttributes[key] != null) xml += ` ${key}="${escapeAttribute(extraAttributes[key])}"`;
      xml += withContent ? ">" : "/>";
      if (!withContent) return;
      if (tag === "textarea" && node.namespaceURI === XHTML) xml += escapeText(node.value);
      else if (!state.emptied?.has(node)) writeChildren(node, depth);
      const root = shadowRoot(node) ?? state.roots.get(node);
      if (root) {
        if (!state.roots.has(node)) tracker.addRoot(root);
        const numbers = adoptedSheetNumbers(root);
        xml += numbers ? `<_shadow _sheets="${numbers}">` : "<_shadow>";
        writeChildren(root, depth + 1);
        xml += "</_shadow>";
      }
      xml += `</${name}>`;
    }

    function customElementAttributes(node) {
      const states = [...state.customStates].filter((name) => matches.call(node, `:state(${CSS.escape(name)})`));
      return { _undefined: booleanAttribute(!matches.call(node, ":defined")), _states: states.join(" ") || null };
    }

    function writeDocument() {
      writeElement(document.documentElement ?? document.createElement("html"), 0, {
        _url: location.href,
        _base: document.baseURI,
        _charset: document.characterSet,
        _title: document.title,
        _doctype: document.doctype && new XMLSerializer().serializeToString(document.doctype),
        _sheets: adoptedSheetNumbers(document),
        _fonts: styles.fontRules() || null,
      });
    }

    try {
      const markup = (text) => (xml += text);
      if (writeParts) writeParts({ markup, node: (node) => writeNode(node, 0), startAndEndTag: (element) => writeElement(element, 0, {}, false) });
      else writeDocument();
    } catch (error) {
      if (/^dom_/.test(error.message)) return { exceededLimit: error.message };
      throw error;
    }
    const withMedia = (sheet, css) => (sheet.media.length ? `@media ${sheet.media.mediaText}{${css}}` : css);
    return {
      xml: xml.toWellFormed(),
      sheets: [...sheets.keys()].map((sheet) => withMedia(sheet, styles.sheetText(sheet)).toWellFormed()),
      warnings: [...warnings].map((message) => message.toWellFormed()),
      routes: [...state.routes],
    };
  }
})();
