// Reads the styles that a page made with scripts, which its markup therefore does not contain.
globalThis.styles ??= (() => {
  const { state } = tracker;
  const originalRules = new Map(); // a rule's cssText → the text that the page wrote
  const indexedCss = new Set();
  // If a shorthand property uses var() and one of its parts is then overridden, `cssText` gives the other parts
  // empty values. Such a rule has to be taken from the text that the page wrote.
  const isLossy = (text) => /: ;/.test(text);

  function topLevelRules(source) {
    const rules = [];
    let [depth, start] = [0, 0];
    for (const { 0: token, index } of source.matchAll(/\/\*[^]*?\*\/|"(?:\\[^]|[^"\\])*"|'(?:\\[^]|[^'\\])*'|\\[^]|[{};]/g)) {
      if (token === "{") depth++;
      if (token === "}") depth--;
      const endsRule = (token === "}" && depth <= 0) || (token === ";" && depth === 0);
      if (endsRule) {
        rules.push(source.slice(start, index + 1));
        [depth, start] = [0, index + 1];
      }
    }
    return rules;
  }

  // Finds what the page wrote for the rule with this cssText. `elementCss` is the text of the sheet's <style>.
  function originalRuleText(text, elementCss) {
    const scratch = new CSSStyleSheet();
    for (const source of [...state.insertedCss.splice(0), elementCss]) {
      if (indexedCss.has(source)) continue;
      indexedCss.add(source);
      for (const rule of topLevelRules(source).filter((rule) => rule.includes("var("))) {
        scratch.replaceSync(rule);
        if (scratch.cssRules.length) originalRules.set(scratch.cssRules[0].cssText, rule);
      }
    }
    return originalRules.get(text);
  }

  function ruleText(rule, elementCss) {
    const text = rule.cssText;
    if (!isLossy(text)) return text;
    const isGroup = rule instanceof CSSGroupingRule && !(rule instanceof CSSStyleRule);
    const inner = () => [...rule.cssRules].map((child) => ruleText(child, elementCss)).join("\n");
    return originalRuleText(text, elementCss) ?? (isGroup ? `${text.slice(0, text.indexOf("{"))}{${inner()}}` : text);
  }

  function sheetText(sheet, elementCss = "") {
    return [...sheet.cssRules].map((rule) => ruleText(rule, elementCss)).join("\n");
  }

  // Returns @font-face rules for the fonts that scripts have added to the document.
  function fontRules() {
    const inUse = new Set([...document.fonts].map((font) => font.family));
    return state.fonts
      .filter((font) => font && inUse.has(font.family))
      .map(({ family, source, descriptors }) => {
        const [weight, style, range] = descriptors.split("\0");
        const bytes = () => (source.buffer ? new Uint8Array(source.buffer, source.byteOffset, source.byteLength) : new Uint8Array(source));
        const data = () => btoa(Array.from(bytes(), (byte) => String.fromCharCode(byte)).join(""));
        const src = typeof source === "string" ? source : `url(data:font/ttf;base64,${data()})`;
        const name = /^["']/.test(family) ? family : JSON.stringify(family);
        return `@font-face{font-family:${name};src:${src};font-weight:${weight};font-style:${style};unicode-range:${range}}`;
      })
      .join("\n");
  }

  function computedCss(element, names) {
    const style = getComputedStyle(element);
    return names.map((name) => `${name}:${style.getPropertyValue(name)}!important;`).join("");
  }

  // Returns a map from elements to extra inline CSS. It reproduces the effect of script animations, and shows
  // open dialogs and popovers above the page.
  function overrides() {
    const extra = new Map();
    const add = (element, text) => extra.set(element, (extra.get(element) ?? "") + text);
    for (const root of tracker.documentAndShadowRoots()) {
      for (const { effect, constructor } of root.getAnimations()) {
        if (constructor !== Animation || !effect?.target || effect.pseudoElement) continue;
        const names = new Set(effect.getKeyframes().flatMap(Object.keys));
        for (const name of ["offset", "computedOffset", "easing", "composite"]) names.delete(name);
        add(effect.target, computedCss(effect.target, [...names].map((name) => name.replace(/[A-Z]/g, "-$&").toLowerCase())));
      }
      for (const element of root.querySelectorAll(":modal, :popover-open")) {
        const backdrop = getComputedStyle(element, "::backdrop").backgroundColor;
        add(element, computedCss(element, ["display", "position", "inset", "opacity", "max-width", "max-height"]));
        add(element, `z-index:2147483647;outline:100vmax solid ${backdrop};`);
      }
    }
    return extra;
  }

  return { sheetText, fontRules, computedCss, overrides };
})();
