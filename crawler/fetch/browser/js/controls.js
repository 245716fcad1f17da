// Operates the controls of one frame, and reports what each operation did. controls.py loads it when it is needed.
// Python knows an element by an id, which is valid only in this document.
globalThis.controls ??= (() => {
  const { state } = tracker;
  const INTERACTIVE = `a, button, input, select, textarea, label, summary, [onclick], [role=button], [role=link],
    [role=checkbox], [role=switch], [role=menuitem]`;
  const DIALOG = "dialog, [role=dialog], [role=alertdialog], [aria-modal=true]";
  const CLOSE = /^\W*(close|dismiss|back|return|go back)\b|^[×✕✖x]$|^[^\p{L}]*(关\s*闭|關閉|返\s*回|收起|閉じる)/iu;
  const CANCEL = /^(cancel|取\s*消)$/i;

  // Elements

  const documentName = Math.random().toString(36).slice(2, 8);
  const ids = new WeakMap();
  const elements = new Map();
  let lastId = 0;
  const forgetter = new FinalizationRegistry((id) => elements.delete(id));
  function idOf(element) {
    if (!ids.has(element)) {
      const id = `${documentName}-${++lastId}`;
      ids.set(element, id);
      elements.set(id, new WeakRef(element));
      forgetter.register(element, id);
    }
    return ids.get(element);
  }
  const elementOf = (id) => elements.get(id)?.deref();
  const parentOf = (node) => node.parentElement ?? node.parentNode?.host ?? null;
  // Returns the node and its ancestors, also those outside its shadow root.
  function lineage(node) {
    const nodes = [];
    for (; node; node = parentOf(node)) nodes.push(node);
    return nodes;
  }
  const contains = (ancestor, node) => lineage(node).includes(ancestor);
  function isVisible(element) {
    if (!element?.isConnected) return false;
    if (element.checkVisibility({ visibilityProperty: true })) return true;
    return getComputedStyle(element).display === "contents" && isVisible(parentOf(element));
  }
  const queryAll = (selector) => tracker.documentAndShadowRoots().flatMap((root) => [...root.querySelectorAll(selector)]);
  // Icon fonts use the characters for private use.
  const tidy = (text) => (text ?? "").replace(/[\s\p{Co}]+/gu, " ").trim().toWellFormed();
  const textOf = (element) => tidy(element.innerText ?? element.textContent);
  const labelOf = (element) =>
    textOf(element) || tidy(element.ariaLabel || element.title || (element.localName === "input" ? element.value : ""));
  const classOf = (element) => element?.getAttribute("class") ?? "";
  const isDisabled = (element) =>
    Boolean(element.closest(":disabled, [disabled], [aria-disabled=true]")) ||
    [element, element.parentElement].some((node) => /(^|[\s_-])disabled(\s|$)/i.test(classOf(node)));
  // The names that say what an icon or a handler is for.
  function hintsOf(element) {
    const parts = [element, ...element.querySelectorAll("*")].slice(0, 6);
    const names = ["class", "id", "title", "aria-label", "alt", "href", "xlink:href", "onclick", "data-icon", "data-action"];
    return tidy(parts.flatMap((part) => names.map((name) => part.getAttribute(name) ?? "")).join(" ")).slice(0, 600);
  }

  // `Control` in controls.py explains each field.
  function describe(matches) {
    const matchCounts = new Map();
    for (const node of matches.flatMap(lineage)) matchCounts.set(node, (matchCounts.get(node) ?? 0) + 1);
    return matches.map((element) => {
      let item = element.closest("tr, li, [role=row]") ?? element;
      if (matches.length > 1) item = lineage(element).findLast((node) => matchCounts.get(node) === 1) ?? element;
      return {
        id: idOf(element),
        label: labelOf(element).slice(0, 200).toWellFormed(),
        item_text: `${textOf(item).slice(0, 500)} ${item.querySelector("img")?.src.slice(-100) ?? ""}`.toWellFormed(),
        hints: hintsOf(element).toWellFormed(),
        is_tab: element.matches("[role=tab], [data-toggle=tab], [data-bs-toggle=tab]") || Boolean(element.closest("[role=tablist]")),
        is_row: item.matches("tr, [role=row], tbody"),
        is_disabled: isDisabled(element),
      };
    });
  }

  // Playwright finds the elements in its own world, and hands each one over with an event.
  let handedOver = [];
  addEventListener("snapshot-crawler-match", (event) => handedOver.push(event.composedPath()[0]), true);
  function takeMatches(scopeIds) {
    const matches = handedOver;
    handedOver = [];
    const scopes = scopeIds.map(elementOf).filter((scope) => scope?.isConnected);
    const wanted = matches.filter((element) => !scopes.length || scopes.some((scope) => contains(scope, element)));
    return describe(wanted).map((control, i) => ({ ...control, position: matches.indexOf(wanted[i]) }));
  }

  // Clicking

  function* visibleTexts(roots) {
    for (const root of roots) {
      const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
      while (walker.nextNode()) {
        const node = walker.currentNode;
        if (node.data.trim() && isVisible(parentOf(node))) yield node;
      }
    }
  }

  // Returns the parts of a control that a click may land on, the best first. A handler may be on the row, on a cell
  // or on the title, and a click on the longest text reaches all three. Buttons inside the row are left out.
  function clickableParts(id) {
    const control = elementOf(id);
    if (!control) return [];
    const texts = [...visibleTexts([control])].sort((a, b) => b.data.trim().length - a.data.trim().length);
    const isInButton = (node) => {
      const ancestors = lineage(parentOf(node));
      const button = ancestors.slice(0, ancestors.indexOf(control)).find(isPressable);
      return button && textOf(button) !== textOf(control);
    };
    const parts = [...new Set(texts.filter((node) => !isInButton(node)).map(parentOf))].slice(0, 3);
    let icon = control;
    while (!texts.length && icon.childElementCount === 1 && icon.localName !== "svg") icon = icon.firstElementChild;
    return describe(texts.length ? parts : [icon]);
  }

  const hasPointer = (element) => element !== null && getComputedStyle(element).cursor === "pointer";
  const isPressable = (element) => element.matches(INTERACTIVE) || (hasPointer(element) && !hasPointer(parentOf(element)));
  const isField = (element) => element.matches("input:not([type=button]), select, textarea, label, [role=checkbox], [role=switch]");
  const buttonsIn = (id) =>
    [...(elementOf(id)?.querySelectorAll("*") ?? [])].filter((element) => isVisible(element) && isPressable(element) && !isField(element));
  // Returns the buttons of a row whose text is its own, as a title's is. A command has the same text in other rows.
  function titleButtons(id) {
    const row = elementOf(id);
    const others = [...(row?.parentElement?.children ?? [])].filter((other) => other !== row);
    const isTitle = (button) => {
      const text = textOf(button);
      const isLongest = [...visibleTexts([row])].every((node) => node.data.trim().length <= text.length);
      const isOwn = others.length > 0 && !others.some((other) => textOf(other).includes(text));
      return text.length > 12 ? isOwn || isLongest : text.length > 1 && isOwn && isLongest;
    };
    return describe(buttonsIn(id).filter(isTitle).sort((a, b) => textOf(b).length - textOf(a).length));
  }

  // The events go straight to the element, so that nothing that lies over it or at its centre is clicked instead.
  function click(element) {
    if (!element?.isConnected) return false;
    const { x, y, width, height } = element.getBoundingClientRect();
    const options = { bubbles: true, cancelable: true, composed: true, view: window, clientX: x + width / 2, clientY: y + height / 2 };
    const send = (type, target = element, extra = {}) => {
      const Type = type.startsWith("pointer") ? PointerEvent : MouseEvent;
      target.dispatchEvent(new Type(type, { ...options, pointerType: "mouse", pointerId: 1, isPrimary: true, ...extra }));
    };
    send("mouseover");
    // Some menus open when the mouse enters them.
    const menu = element.closest("[aria-haspopup]");
    for (const node of menu ? [menu] : []) send("mouseenter", node, { bubbles: false });
    for (const type of ["pointerdown", "mousedown"]) send(type, element, { buttons: 1, detail: 1, pressure: 0.5 });
    // If the script of such a link ends with a string, and its navigation is stopped, the string replaces the page.
    const link = element.closest("a[href^='javascript:' i]");
    const script = link?.getAttribute("href");
    link?.setAttribute("href", `${script}%0A;void 0`);
    for (const type of ["pointerup", "mouseup", "click"]) send(type, element, { detail: 1 });
    link?.setAttribute("href", script);
    return true;
  }

  // Staying on the page

  // `stay` is a value of `Stay` in controls.py, and is null between operations.
  let stay = null;
  let isReadOnly = false;
  let blocked = [];
  const pathOf = (url) => url.origin + url.pathname + (/^#!?\//.test(url.hash) ? url.hash.split("?")[0] : "");
  function stopsRoute(url, isReplace) {
    if (!url || url.href === location.href) return false;
    const isOtherPath = pathOf(url) !== pathOf(location);
    if (stay === "path" || isReplace) return Boolean(stay) && isOtherPath;
    // The handler of a link such as `#2` runs on `hashchange`, so a change of the anchor alone must go through.
    return stay === "url" && (isOtherPath || url.search !== location.search || /^#!?\//.test(url.hash));
  }
  function stop(event, url) {
    event.preventDefault();
    state.routes.add(url.href);
  }
  for (const name of ["pushState", "replaceState"])
    addEventListener(`snapshot-crawler-${name}`, (event) => {
      const url = URL.parse(event.detail, document.baseURI);
      if (stopsRoute(url, name === "replaceState")) stop(event, url);
    });
  addEventListener("snapshot-crawler-emptyWindow", (event) => stay && event.preventDefault());
  addEventListener("snapshot-crawler-message", (event) => {
    if (!isReadOnly) return;
    event.preventDefault();
    blocked.push(event.detail.split("?")[0]);
  });
  let isChoosingOption = false;
  // A form may have a new window or a frame as its target, so the `navigate` event would not see it.
  function onSubmit(event) {
    const form = event.relatedTarget ?? event.target;
    const attribute = (name) => Element.prototype.getAttribute.call(form, name) ?? "";
    const url = URL.parse(attribute("action"), document.baseURI);
    if (!isReadOnly || !url || attribute("method") === "dialog") return;
    event.preventDefault();
    if (isChoosingOption && attribute("method").toLowerCase() !== "post") {
      // A jump menu sends a GET form, whose URL is no more than a link.
      url.search = new URLSearchParams(new FormData(form));
      state.routes.add(url.href);
    } else {
      blocked.push(`a form to ${url.origin}${url.pathname}`);
    }
  }
  addEventListener("submit", onSubmit, true);
  addEventListener("snapshot-crawler-submit", onSubmit);
  addEventListener("snapshot-crawler-detachedLink", (event) => stay && stop(event, new URL(event.detail)));
  navigation.addEventListener("navigate", (event) => {
    const url = new URL(event.destination.url);
    if (event.navigationType === "traverse" || !url.protocol.startsWith("http")) return;
    if (event.destination.sameDocument) {
      if (stopsRoute(url, event.navigationType === "replace")) stop(event, url);
    } else if (stay && !event.formData) {
      stop(event, url);
    }
  });

  // Seeing what happened

  let before = null;
  const pageTexts = () => [...visibleTexts(tracker.documentAndShadowRoots())];
  const linkElements = () => queryAll("a[href]:not([rel~=nofollow])").filter((link) => typeof link.href === "string" && isVisible(link));
  const visibleLinks = () => linkElements().map((link) => link.href);
  const visibleMedia = () => queryAll("iframe, img").filter(isVisible);

  function begin(newStay) {
    stay = newStay;
    const earlierRoutes = [...state.routes];
    state.routes.clear();
    before = {
      texts: new Map(pageTexts().map((node) => [node, node.data])),
      media: new Map(visibleMedia().map((element) => [element, element.src])),
      links: new Set(visibleLinks()),
    };
    return earlierRoutes;
  }

  function isOverlay(element) {
    const { position, zIndex } = getComputedStyle(element);
    return element.matches(DIALOG) || position === "fixed" || (position === "absolute" && zIndex >= 100);
  }

  // Returns the text nodes, frames and images that are new. Text that was only drawn again is not new.
  function appearedNodes() {
    const texts = pageTexts();
    const kept = new Set(texts.filter((node) => before.texts.get(node) === node.data));
    const gone = new Map();
    for (const [node, text] of before.texts) if (!kept.has(node)) gone.set(text, (gone.get(text) ?? 0) + 1);
    const isNew = (node) => {
      const count = gone.get(node.data) ?? 0;
      gone.set(node.data, count - 1);
      return count <= 0;
    };
    const oldSources = new Set(before.media.values());
    const media = visibleMedia().filter((element) => !before.media.has(element) || !oldSources.has(element.src));
    return [...texts.filter((node) => !kept.has(node) && isNew(node)), ...media];
  }

  // Returns the elements that hold what appeared: a new overlay, or else the largest parts of the page that
  // have none of the `peers` (the control and the others of its list).
  function findOpened(appeared, peers) {
    const aroundPeers = new Set(peers.filter(isVisible).flatMap(lineage));
    const aroundOldText = new Set([...before.texts.keys()].filter((node) => isVisible(parentOf(node))).flatMap((node) => lineage(parentOf(node))));
    const weights = new Map();
    const overlays = new Set();
    for (const node of appeared) {
      const ancestors = lineage(parentOf(node));
      if (ancestors.some((element) => element.matches("[role=tooltip], [role=alert], [role=status]"))) continue;
      const outside = ancestors.filter((element) => !aroundPeers.has(element) && !element.matches("html, body"));
      const overlay = outside.findLast((element) => isOverlay(element) && !aroundOldText.has(element));
      const holder = overlay ?? outside.at(-1) ?? ancestors[0];
      if (overlay) overlays.add(overlay);
      weights.set(holder, (weights.get(holder) ?? 0) + (node.data?.trim().length ?? (node.localName === "iframe" ? 200 : 1)));
    }
    const holders = [...weights.keys()].sort((a, b) => weights.get(b) - weights.get(a));
    if (!holders.length) return { parts: [], isDialog: false };
    if (overlays.has(holders[0])) return { parts: [holders[0]], isDialog: true };
    // A view that replaced the list may have many parts side by side.
    if (!aroundPeers.size) return { parts: [document.body], isDialog: false };
    return { parts: holders.filter((holder) => !overlays.has(holder) && (holder === holders[0] || !aroundPeers.has(holder))), isDialog: false };
  }

  // `Outcome` in controls.py explains each field. Returns null if this document did not see the operation begin.
  function end(peerIds) {
    if (!before) return null;
    const appeared = appearedNodes();
    const { parts, isDialog } = findOpened(appeared, peerIds.map(elementOf).filter(Boolean));
    const result = {
      urls: [...state.routes],
      links: linkElements().filter((link) => !before.links.has(link.href)).map((link) => [link.href, labelOf(link), hintsOf(link)]),
      opened: parts.map(idOf),
      isDialog,
      newLetters: appeared.reduce((sum, node) => sum + (node.data ?? "").replace(/\P{L}/gu, "").length, 0),
    };
    state.routes.clear();
    before = stay = null;
    isChoosingOption = false;
    return result;
  }

  // A hash of what the frame shows.
  function signature() {
    const text = [...pageTexts().map((node) => node.data), ...visibleLinks(), ...visibleMedia().map((element) => element.src)].join();
    let value = 0;
    for (let i = 0; i < text.length; i++) value = (Math.imul(value, 31) + text.charCodeAt(i)) | 0;
    return `${text.length}:${value}`;
  }

  // Returning

  // A drawer may close by sliding out of the window, or by becoming transparent.
  function isOpen(id) {
    const element = elementOf(id);
    if (!element?.isConnected) return false;
    const isOnScreen = (part) => {
      const { left, right, top, bottom } = part.getBoundingClientRect();
      return part.checkVisibility({ opacityProperty: true }) && right > 0 && bottom > 0 && left < innerWidth && top < innerHeight;
    };
    return [...visibleTexts([element])].map(parentOf).concat([...element.querySelectorAll("iframe, img")]).some(isOnScreen);
  }

  // Returns what closes a dialog or leaves a view. "OK" is never chosen, because it may confirm something.
  function closeButtons(id) {
    const all = [...(elementOf(id)?.querySelectorAll("*") ?? [])].filter(isVisible);
    const pressable = all.filter((element) => (element.matches(INTERACTIVE) || hasPointer(element)) && textOf(element).length < 20);
    const byIcon = pressable.filter((element) => !/\p{L}{2}/u.test(textOf(element)) && /close|关闭/i.test(hintsOf(element)));
    // "Close ticket" changes the site, so a visible label must be the bare word, or lead back.
    const isClose = (element) => CLOSE.test(labelOf(element)) && !/^(close|dismiss|return(?! to))\s+\w|^(关闭|關閉)./i.test(textOf(element));
    const byLabel = pressable.filter(isClose);
    const cancels = elementOf(id) === document.body ? [] : pressable.filter((element) => CANCEL.test(labelOf(element)));
    const found = [...new Set([...byIcon, ...byLabel, ...cancels])];
    return describe(found.filter((element) => !found.some((other) => other !== element && element.contains(other))));
  }

  // Returns the pager's buttons that lead to a known page: each `page` is a number, or "previous".
  function pagerButtons(nextId) {
    const next = elementOf(nextId);
    const holders = isVisible(next) ? lineage(next).slice(1, 5) : [document.body];
    const pageOf = (element) => {
      const names = [textOf(element), element.ariaLabel ?? "", element.title ?? ""];
      if (/^\d+$/.test(names[0]) && holders[0] !== document.body) return Number(names[0]);
      if (names.some((name) => /^\W*(go to )?first( page)?\W*$|^第一页$/i.test(name))) return 1;
      const isPrevious = names.some((name) => /^[^\p{L}]*((go to )?prev(ious)?( page)?|上一?[页頁])[^\p{L}]*$|^[<‹]$/iu.test(name));
      return isPrevious || (!names[0] && /(^|[\s_-])prev(ious)?(\s|$)/i.test(classOf(element))) ? "previous" : null;
    };
    for (const holder of holders) {
      const pressable = [...holder.querySelectorAll("*")].filter(
        (element) => isVisible(element) && !isDisabled(element) && (element.matches(INTERACTIVE) || getComputedStyle(element).cursor === "pointer"),
      );
      const buttons = pressable.filter((element) => pageOf(element) !== null && !element.closest("tr, [role=row]")?.matches(":not(:only-child)"));
      if (buttons.length) return describe(buttons).map((control, i) => ({ ...control, page: pageOf(buttons[i]) }));
    }
    return [];
  }

  // Marking captures

  // Returns the hidden panels of a set of tabs. Their rows belong to other tabs, and are captured with those.
  function hiddenPanels(tabIds) {
    const tabs = tabIds.map(elementOf).filter(Boolean);
    const parts = tabs.flatMap((tab) => [tab, ...tab.querySelectorAll("*")]);
    const values = new Set(parts.flatMap((part) => [...part.attributes].filter(({ name }) => /^(aria-controls|href|data-)/.test(name))).map(({ value }) => value.replace(/^#/, "")));
    const tabNames = new Set(parts.map((part) => part.id).filter(Boolean));
    const named = queryAll("[id], [aria-labelledby]").filter((element) => values.has(element.id) || tabNames.has(element.getAttribute("aria-labelledby")));
    if (named.length) return named.filter((panel) => !isVisible(panel)).map(idOf);
    // Otherwise the panels are the nearest elements of one kind, one for each tab, of which only one is shown.
    const kindOf = (element) => `${element.localName} ${element.classList[0] ?? ""}`.replace(/ (active|show|hidden|hide|on|current)$/, " ");
    for (const holder of lineage(tabs[0]).slice(1, 6))
      for (const parent of [holder, ...holder.querySelectorAll(":scope > *, :scope > * > *")]) {
        const children = [...parent.children].filter((child) => !child.matches("script, style, template") && !tabs.some((tab) => child.contains(tab)));
        for (const group of Map.groupBy(children, kindOf).values()) {
          const fitsTabs = group.length === tabs.length || group[0].matches("[role=tabpanel]");
          if (fitsTabs && group.length > 1 && group.filter(isVisible).length === 1) return group.filter((panel) => !isVisible(panel)).map(idOf);
        }
      }
    return [];
  }

  // `attributes` has, by id, the attributes that captures add. The content of the `emptied` elements is left out.
  function mark(attributes, emptied) {
    state.marks = new Map(Object.entries(attributes).map(([id, values]) => [elementOf(id), values]));
    state.emptied = new Set(emptied.map(elementOf).filter((element) => element && !isVisible(element)));
  }

  // Selects

  const nativeSelect = (id) => (elementOf(id)?.localName === "select" ? elementOf(id) : null);
  function nativeOptions(id) {
    const select = nativeSelect(id);
    return select && [...select.options].map((option) => ({ label: tidy(option.label), value: option.value.toWellFormed(), disabled: option.disabled, selected: option.selected }));
  }
  function chooseNativeOption(id, index) {
    const select = nativeSelect(id);
    if (!select) return false;
    isChoosingOption = true;
    select.selectedIndex = index;
    for (const type of ["input", "change"]) select.dispatchEvent(new Event(type, { bubbles: true }));
    return true;
  }
  // Returns the options of an open component select: those with the role, or else the texts of what it opened.
  function shownOptions(openedId) {
    const opened = elementOf(openedId);
    const hasSize = (element) => isVisible(element) && element.getBoundingClientRect().width > 0 && textOf(element);
    let options = [...(opened ?? document).querySelectorAll("[role=option], [role=menuitem], [role=menuitemradio]")].filter(hasSize);
    if (!options.length && opened) options = [...opened.querySelectorAll("li, dd")].filter(hasSize);
    if (!options.length && opened) options = [...new Set([...visibleTexts([opened])].map(parentOf))].filter(hasSize);
    return describe(options);
  }
  // A long list of options draws only those in view. Returns whether it moved.
  async function scrollOptions(optionId, toTop) {
    const pane = lineage(elementOf(optionId)).slice(1, 6).find((element) => tracker.canScroll(element) && getComputedStyle(element).overflowY !== "visible");
    if (!pane) return false;
    const top = pane.scrollTop;
    pane.scrollTop = toTop ? 0 : top + pane.clientHeight * 0.8;
    await tracker.nextFrame();
    return pane.scrollTop !== top;
  }

  return {
    takeMatches,
    clickableParts,
    innerButtons: (id) => describe(buttonsIn(id)),
    titleButtons,
    click: (id) => click(elementOf(id)),
    begin,
    end,
    signature,
    isOpen,
    closeButtons,
    pagerButtons,
    hiddenPanels,
    mark,
    nativeOptions,
    chooseNativeOption,
    shownOptions,
    scrollOptions,
    body: () => idOf(document.body ?? document.documentElement),
    position: () => [location.href, navigation.currentEntry?.id ?? ""],
    setReadOnly(value) {
      isReadOnly = value;
      return blocked.splice(0);
    },
    // discovery.js uses these.
    dom: { INTERACTIVE, isPressable, isField, hasPointer, linkElements, hintsOf, describe, queryAll, isVisible, isDisabled, lineage, textOf, labelOf, classOf, elementOf, idOf },
  };
})();
