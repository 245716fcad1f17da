// Remembers how each carousel looked at first, because it may have moved on by the time that the page is captured.
globalThis.carousels ??= (() => {
  const NAMES = ["carousel", "swiper", "slider", "slideshow", "slick", "splide", "glide", "flickity", "banner"];
  const CAROUSEL = `:is(${NAMES.map((name) => `[class*=${name} i]`)}, [aria-roledescription=carousel]):not(html, body)`;
  // A class of this form marks the current slide or its dot.
  const CURRENT_CLASS = /(^|[\s_-])(active|current|cur|selected|on|this)(\s|_|$)/i;
  const MAX_ELEMENTS = 3000;
  const SEARCH_INTERVAL_MS = 400;
  const SEARCH_TIME_MS = 20_000;
  const firstStates = new Map(); // carousel → { position, attributes, children }
  const slideNames = new WeakMap();

  const isCurrent = (element) => CURRENT_CLASS.test(element.getAttribute("class") ?? "");
  const areaOf = (element) => (element.offsetWidth ?? 0) * (element.offsetHeight ?? 0);
  const hasPeers = (element) => element.parentElement.childElementCount > 1;
  const currentElements = (root) => [...root.querySelectorAll("[class]")].filter((element) => isCurrent(element) && hasPeers(element));
  // The track is the element that holds the slides and is moved as a whole.
  const trackOf = (root) => root.querySelector("[aria-roledescription=slide]")?.parentElement ?? root.querySelector("[style*=translate]");

  function all() {
    const outermost = [...document.querySelectorAll(CAROUSEL)].filter((root) => !root.parentElement.closest(CAROUSEL));
    const isCarousel = (root) => !root.querySelector("main, nav a[href]") && (currentElements(root).length || trackOf(root));
    return outermost.filter((root) => root.getElementsByTagName("*").length < MAX_ELEMENTS && isCarousel(root));
  }

  // Returns a text that says which slide is shown. A carousel that loops has copies of its slides, so the content counts.
  function positionOf(root) {
    const [slide] = currentElements(root).sort((first, second) => areaOf(second) - areaOf(first));
    if (!slide) return `${Math.round(parseFloat(trackOf(root)?.style.transform.split("(")[1]) || 0)}`;
    if (!slideNames.has(slide)) {
      const image = slide.querySelector("img") ?? slide;
      const content = slide.textContent.trim() + (image.getAttribute("data-src") ?? image.getAttribute("src") ?? "");
      slideNames.set(slide, content || `${[...slide.parentElement.children].indexOf(slide)}`);
    }
    return slideNames.get(slide);
  }

  // Returns the elements that change from slide to slide: the slides, the dots, and the elements that hold them.
  function movingParts(root) {
    const holders = new Set([...currentElements(root).map((element) => element.parentElement), trackOf(root)].filter(Boolean));
    return { holders: [...holders], parts: [...holders].flatMap((holder) => [holder, ...holder.children]) };
  }

  const STATE_ATTRIBUTES = ["class", "style", "hidden", "inert", "aria-hidden", "aria-current", "aria-selected"];
  function stateOf({ holders, parts }) {
    return {
      attributes: new Map(parts.map((part) => [part, STATE_ATTRIBUTES.map((name) => part.getAttribute(name))])),
      children: new Map(holders.map((holder) => [holder, [...holder.children]])),
    };
  }

  function apply({ attributes, children }) {
    for (const [holder, wanted] of children)
      if (wanted.some((child, position) => holder.children[position] !== child)) holder.append(...wanted);
    for (const [part, values] of attributes)
      STATE_ATTRIBUTES.forEach((name, position) => {
        if (part.getAttribute(name) === values[position]) return;
        if (values[position] === null) part.removeAttribute(name);
        // A page's Content-Security-Policy may forbid setting the style attribute, but not its properties.
        else if (name === "style") part.style.cssText = values[position];
        else part.setAttribute(name, values[position]);
      });
  }

  function rememberNewCarousels() {
    for (const root of all()) {
      const first = firstStates.get(root);
      if (first?.hasMoved) continue;
      const position = positionOf(root);
      const isSameSlides = first && [...first.attributes.keys()].every((part) => part.isConnected);
      // Until the carousel moves, its latest state is the best, because its script may still be setting it up.
      if (isSameSlides && first.position !== position) first.hasMoved = true;
      else if (!isSameSlides || !root.getAnimations({ subtree: true }).some((animation) => animation instanceof CSSTransition))
        firstStates.set(root, { position, ...stateOf(movingParts(root)) });
    }
  }
  const timer = setInterval(() => {
    if (document.readyState !== "loading") rememberNewCarousels();
    if (performance.now() > SEARCH_TIME_MS) clearInterval(timer);
  }, SEARCH_INTERVAL_MS);

  // If an action has clicked in a carousel, the slide that it chose is the one to capture.
  function keepChosenSlide({ target }) {
    for (const [root, first] of firstStates) if (root.parentElement?.contains(target)) first.hasMoved = first.wasClicked = true;
  }
  addEventListener("click", keepChosenSlide, true);

  // Puts each carousel back on its first slide, without its script knowing. Returns a function that undoes this.
  function showFirstSlides() {
    const undo = [];
    for (const [root, first] of firstStates) {
      const parts = [...first.attributes.keys()];
      const hasSameSlides = parts.every((part) => part.isConnected) && movingParts(root).parts.every((part) => first.attributes.has(part));
      if (first.wasClicked || !hasSameSlides || positionOf(root) === first.position) continue;
      undo.push(stateOf({ holders: [...first.children.keys()], parts }));
      apply(first);
    }
    return () => undo.forEach(apply);
  }

  const firstPositionOf = (root) => firstStates.get(root)?.position;
  const isMovingPart = (element) => [...firstStates.values()].some(({ attributes }) => attributes.has(element));

  return { rememberNewCarousels, isMovingPart, all, isCurrent, positionOf, firstPositionOf, movingParts, showFirstSlides };
})();
