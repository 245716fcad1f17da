// Spells one document as XML that loads node for node. docs/archive.md gives the format.
globalThis.capture ??= (() => {
  const { state } = tracker;
  const frameIds = new WeakMap();
  // A form's fields shadow its properties, so these are read from the prototypes.
  const getter = (owner, name) => Function.prototype.call.bind(Object.getOwnPropertyDescriptor(owner.prototype, name).get);
  const [firstChild, nextSibling, nodeType] = ["firstChild", "nextSibling", "nodeType"].map((name) => getter(Node, name));
  const [localName, shadowRoot] = ["localName", "shadowRoot"].map((name) => getter(Element, name));
  const { getAttributeNames, getAttribute, matches } = Element.prototype;
  const CANVAS_BOX = `display position inset float width height min-width max-width min-height max-height margin padding
    border border-radius box-sizing box-shadow background-color vertical-align transform transform-origin opacity
    z-index visibility flex align-self justify-self order grid-area object-fit image-rendering filter mix-blend-mode`.split(/\s+/);

  // Not `instanceof`, which fails for an element that another frame made.
  const XHTML = "http://www.w3.org/1999/xhtml";
  const ESCAPES = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\r": "&#13;", "\n": "&#10;", "\t": "&#9;", "\f": " " };
  const escaped = (character) => ESCAPES[character] ?? "\ufffd";
  const text = (value) => value.replace(/[&<>\0-\x08\x0b-\x1f\ufffe\uffff]/g, escaped);
  const quoted = (value) => value.replace(/[&<"\0-\x1f\ufffe\uffff]/g, escaped);
  const names = new Map();
  function xmlName(name) {
    if (!names.has(name)) {
      const spell = (character) => `U${character.codePointAt(0).toString(16).toUpperCase().padStart(6, "0")}`;
      names.set(name, name.toLowerCase().toWellFormed().replace(/^[^a-z]|^x(?=mlns$)|[^a-z0-9_.-]/gu, spell));
    }
    return names.get(name);
  }
  const flag = (isOn) => (isOn ? "" : null);
  const isSecret = (input) => input.type === "password" || /password/.test(input.autocomplete) || wasSecret.has(input);
  const wasSecret = new WeakSet();
  addEventListener("input", (event) => event.target.type === "password" && wasSecret.add(event.target), true);

  function sheetOf(element, warn) {
    const { sheet } = element;
    if (sheet?.disabled) return { _disabled: "" };
    const address = sheet?.href ? { _href: sheet.href } : {};
    // An empty style with rules was filled by a script, be it another frame's, whose hooks tell this one nothing.
    const isFilled = sheet && !sheet.href && !element.textContent.trim() && element.localName === "style" && sheet.cssRules.length;
    if (!sheet || !(isFilled || state.edited.has(element))) return address;
    try {
      return { ...address, _css: styles.sheetText(sheet, element.textContent) };
    } catch {
      return warn("a style sheet that a script changed could not be read");
    }
  }

  function picture(canvas, warn) {
    if (!canvas.width || !canvas.height || !canvas.checkVisibility()) return {};
    try {
      return { _image: canvas.toDataURL(), _style: styles.computed(canvas, CANVAS_BOX) };
    } catch {
      const { x, y, width, height } = canvas.getBoundingClientRect();
      if (window !== top) return warn("a frame's canvas holds another site's image, and could not be read");
      return { _style: styles.computed(canvas, CANVAS_BOX), _shoot: [x + scrollX, y + scrollY, width, height].join(" ") };
    }
  }

  const owner = (element) => ({ _frame: frameIds.get(element) });
  const media = (element, warn) => (element.currentSrc ? warn(`${element.localName} is not archived: ${element.currentSrc.slice(0, 200)}`) : {});
  // Attributes that replace or join the element's own; null removes one.
  const LIVE = {
    __proto__: null,
    input(input) {
      if (isSecret(input)) return { value: null };
      if (input.type === "checkbox" || input.type === "radio") return { checked: flag(input.checked) };
      return input.type === "file" || input.value === input.defaultValue ? {} : { value: input.value };
    },
    option: (option) => ({ selected: flag(option.selected) }),
    img: (image) => ({ _src: image.currentSrc || undefined, _width: drawnWidth(image), _broken: image.complete && !image.naturalWidth && image.currentSrc ? "" : undefined }),
    canvas: picture,
    style: sheetOf,
    link: sheetOf,
    video: media,
    audio: media,
    iframe: owner,
    frame: owner,
    object: owner,
    embed: owner,
  };

  // An image chosen from a srcset is drawn at a scale, which its file alone does not tell.
  const drawnWidth = (image) =>
    image.naturalWidth && (image.srcset || image.parentNode?.localName === "picture") ? `${image.naturalWidth}` : undefined;

  return Object.assign(serialise, { frameIds });

  function serialise({ depth: deepest, bytes: largest }) {
    const warnings = new Set();
    const warn = (message) => (warnings.add(message), {});
    const overrides = styles.overrides();
    const sheets = new Map();
    let xml = "";

    function adopted(scope) {
      const active = scope.adoptedStyleSheets.filter((sheet) => !sheet.disabled);
      for (const sheet of active) if (!sheets.has(sheet)) sheets.set(sheet, sheets.size);
      return active.length ? active.map((sheet) => sheets.get(sheet)).join(" ") : undefined;
    }

    function children(parent, depth) {
      for (let node = firstChild(parent); node; node = nextSibling(node)) {
        const type = nodeType(node);
        if (type === 3 || type === 4) xml += text(node.data);
        else if (type === 1) element(node, depth + 1);
        else if (type === 8) xml += `<!--${node.data.replace(/[\0-\x08\x0b-\x1f\ufffe\uffff]/g, " ").replace(/-(?=-|$)/g, "- ")}-->`;
      }
    }

    function element(node, depth, live) {
      if (depth > deepest) throw new RangeError("dom_depth");
      if (xml.length > largest) throw new RangeError("dom_bytes");
      const local = localName(node);
      if (local === "snapshot-crawler-panel") return;
      if (local in LIVE && (local === "style" || node.namespaceURI === XHTML)) live = LIVE[local](node, warn);
      if (overrides.has(node)) live = { ...live, _style: (live?._style ?? "") + overrides.get(node) };
      if (local.includes("-")) live = { ...live, ...custom(node) };
      const name = xmlName(local);
      xml += `<${name}`;
      const written = [];
      for (const attribute of getAttributeNames.call(node)) {
        const key = xmlName(attribute);
        if (written.includes(key) || (live && Object.hasOwn(live, key))) continue;
        written.push(key);
        xml += ` ${key}="${quoted(getAttribute.call(node, attribute) ?? node.attributes[attribute]?.value ?? "")}"`;
      }
      for (const key in live) if (live[key] != null) xml += ` ${key}="${quoted(live[key])}"`;
      xml += ">";
      if (local === "textarea" && node.namespaceURI === XHTML) xml += text(node.value);
      else children(node, depth);
      const root = shadowRoot(node) ?? state.roots.get(node);
      if (root) {
        if (!state.roots.has(node)) tracker.addRoot(root);
        const numbers = adopted(root);
        xml += numbers ? `<_shadow _sheets="${numbers}">` : "<_shadow>";
        children(root, depth + 1);
        xml += "</_shadow>";
      }
      xml += `</${name}>`;
    }

    function custom(node) {
      const states = [...state.states].filter((name) => matches.call(node, `:state(${CSS.escape(name)})`));
      return { _undefined: flag(!matches.call(node, ":defined")), _states: states.join(" ") || null };
    }

    const fonts = styles.fontRules();
    try {
      element(document.documentElement ?? document.createElement("html"), 0, {
        _url: location.href,
        _base: document.baseURI,
        _charset: document.characterSet,
        _title: document.title,
        _doctype: document.doctype && new XMLSerializer().serializeToString(document.doctype),
        _sheets: adopted(document),
        _fonts: fonts || null,
      });
    } catch (error) {
      if (/^dom_/.test(error.message)) return { over: error.message };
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
