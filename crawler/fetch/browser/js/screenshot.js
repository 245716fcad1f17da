// Prepares a page for a screenshot of its full height. Chromium shrinks the viewport to one pixel for a moment while it
// takes one, and a responsive image would then change to its smallest file. So each image is held to its current file.
// This is assigned each time, because an element with the id "screenshots" is also a global of that name.
globalThis.screenshots = (() => {
  const MAX_DECODE_MS = 3000;
  let changed = []; // [element, attribute name, original value]
  // The browser's own video controls show a spinner for a while after loading, and always appear if JavaScript is off.
  const withoutControls = new CSSStyleSheet();
  withoutControls.replaceSync("video::-webkit-media-controls { display: none !important }");

  function setTemporarily(element, name, value) {
    changed.push([element, name, element.getAttribute(name)]);
    element.setAttribute(name, value);
  }

  function imagesIn(root) {
    const hosts = [...root.querySelectorAll("*")].filter((element) => element.shadowRoot);
    return [...root.querySelectorAll("img"), ...hosts.flatMap((host) => imagesIn(host.shadowRoot))];
  }

  function holdFile(image) {
    const sources = image.parentElement?.localName === "picture" ? image.parentElement.querySelectorAll("source") : [];
    // For a srcset with widths, `naturalWidth` is the width that `sizes` has worked out.
    const width = `${image.naturalWidth}px`;
    for (const element of [...sources, image]) {
      if (element.media) setTemporarily(element, "media", matchMedia(element.media).matches ? "all" : "not all");
      if (/\dw\b/.test(element.srcset) && !/^(auto.*|\d+px)$/.test(element.sizes)) setTemporarily(element, "sizes", width);
    }
  }

  // Returns the width and height of the page.
  async function prepare() {
    const images = imagesIn(document).filter((image) => image.complete && image.naturalWidth);
    images.forEach(holdFile);
    document.adoptedStyleSheets.push(withoutControls);
    const timeout = new Promise((resolve) => setTimeout(resolve, MAX_DECODE_MS));
    const held = images.filter((image) => image.srcset || image.parentElement?.localName === "picture");
    await Promise.race([Promise.allSettled(held.map((image) => image.decode())), timeout]);
    return [innerWidth, document.scrollingElement?.scrollHeight ?? 0];
  }

  function restore() {
    for (const [element, name, value] of changed.reverse()) {
      if (value === null) element.removeAttribute(name);
      else element.setAttribute(name, value);
    }
    changed = [];
    document.adoptedStyleSheets = document.adoptedStyleSheets.filter((sheet) => sheet !== withoutControls);
  }

  return { prepare, restore };
})();
