// Style that a page made with scripts, and that its markup therefore does not show.
globalThis.styles ??= (() => {
  const { state } = tracker;
  const originals = new Map();
  const indexed = new Set();
  // cssText spells a shorthand that holds var(), once a part is overridden, as empty longhands.
  const isLossy = (text) => /: ;/.test(text);

  function topLevelRules(source) {
    const rules = [];
    let [depth, start] = [0, 0];
    for (const { 0: token, index } of source.matchAll(/\/\*[^]*?\*\/|"(?:\\[^]|[^"\\])*"|'(?:\\[^]|[^'\\])*'|\\[^]|[{};]/g)) {
      if (token === "{") depth++;
      else if (token === "}" ? --depth <= 0 : token === ";" && !depth) {
        rules.push(source.slice(start, index + 1));
        [depth, start] = [0, index + 1];
      }
    }
    return rules;
  }

  function sourceOf(text, ownSource) {
    const scratch = new CSSStyleSheet();
    for (const source of [...state.sources.splice(0), ownSource]) {
      if (indexed.has(source)) continue;
      indexed.add(source);
      for (const rule of topLevelRules(source).filter((rule) => rule.includes("var("))) {
        scratch.replaceSync(rule);
        if (scratch.cssRules.length) originals.set(scratch.cssRules[0].cssText, rule);
      }
    }
    return originals.get(text);
  }

  function ruleText(rule, ownSource) {
    const text = rule.cssText;
    if (!isLossy(text)) return text;
    const isGroup = rule instanceof CSSGroupingRule && !(rule instanceof CSSStyleRule);
    const inner = () => [...rule.cssRules].map((child) => ruleText(child, ownSource)).join("\n");
    return sourceOf(text, ownSource) ?? (isGroup ? `${text.slice(0, text.indexOf("{"))}{${inner()}}` : text);
  }

  function sheetText(sheet, ownSource = "") {
    return [...sheet.cssRules].map((rule) => ruleText(rule, ownSource)).join("\n");
  }

  function fontRules() {
    const inUse = new Set([...document.fonts].map((font) => font.family));
    return state.fonts
      .filter((font) => font && inUse.has(font.family))
      .map(({ family, source, shape }) => {
        const [weight, style, range] = shape.split("\0");
        const bytes = () => (source.buffer ? new Uint8Array(source.buffer, source.byteOffset, source.byteLength) : new Uint8Array(source));
        const data = () => btoa(Array.from(bytes(), (byte) => String.fromCharCode(byte)).join(""));
        const src = typeof source === "string" ? source : `url(data:font/ttf;base64,${data()})`;
        const name = /^["']/.test(family) ? family : JSON.stringify(family);
        return `@font-face{font-family:${name};src:${src};font-weight:${weight};font-style:${style};unicode-range:${range}}`;
      })
      .join("\n");
  }

  function computed(element, names) {
    const style = getComputedStyle(element);
    return names.map((name) => `${name}:${style.getPropertyValue(name)}!important;`).join("");
  }

  // For each element, what script animations and the top layer do to it.
  function overrides() {
    const extra = new Map();
    const add = (element, text) => extra.set(element, (extra.get(element) ?? "") + text);
    for (const scope of tracker.scopes()) {
      for (const { effect, constructor } of scope.getAnimations()) {
        if (constructor !== Animation || !effect?.target || effect.pseudoElement) continue;
        const names = new Set(effect.getKeyframes().flatMap(Object.keys));
        for (const name of ["offset", "computedOffset", "easing", "composite"]) names.delete(name);
        add(effect.target, computed(effect.target, [...names].map((name) => name.replace(/[A-Z]/g, "-$&").toLowerCase())));
      }
      for (const element of scope.querySelectorAll(":modal, :popover-open")) {
        const backdrop = getComputedStyle(element, "::backdrop").backgroundColor;
        add(element, computed(element, ["display", "position", "inset", "opacity", "max-width", "max-height"]));
        add(element, `z-index:2147483647;outline:100vmax solid ${backdrop};`);
      }
    }
    return extra;
  }

  return { sheetText, fontRules, computed, overrides };
})();
