// Operates the controls of one frame, and reports what each operation did. controls.py loads it when it is needed.
if (!Object.hasOwn(globalThis, "controls")) globalThis.controls = (() => {
  const { state } = tracker;
  const { INTERACTIVE, idOf, elementOf, parentOf, lineage, contains, queryAll, visibleTexts, linkElements, tidy } = elements;
  const { textOf, labelOf, classOf, hintsOf, isVisible, isDisabled, hasPointer, isPressable, isField, describe } = elements;
  const DIALOG = "dialog, [role=dialog], [role=alertdialog], [aria-modal=true]";
  const CLOSE = /^\W*(close|dismiss|back|return|go back)\b|^[×✕✖x]$|^[^\p{L}]*(关\s*闭|關閉|返\s*回|收起|閉じる)/iu;
  const CANCEL = /^(cancel|取\s*消)$/i;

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
    if (menu) send("mouseenter", menu, { bubbles: false });
    for (const type of ["pointerdown", "mousedown"]) send(type, element, { buttons: 1, detail: 1, pressure: 0.5 });
    // If the script of such a link ends with a string, and its navigation is stopped, the string replaces the page.
    const link = element.closest("a[href^='javascript:' i]");
    const script = link?.getAttribute("href");
    link?.setAttribute("href", `${script}%0A;void 0`);
    for (const type of ["pointerup", "mouseup", "click"]) send(type, element, { detail: 1 });
    link?.setAttribute("href", script);
    return true;
  }

  // Seeing what happened

  let before = null;
  const pageTexts = () => [...visibleTexts(tracker.documentAndShadowRoots())];
  const visibleLinks = () => linkElements().map((link) => link.href);
  const visibleMedia = () => queryAll("iframe, img").filter(isVisible);

  function begin(stay) {
    staying.set(stay);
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
    before = null;
    staying.set(null);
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
    // On a view that fills the page, even a bare "Close" is more likely to act on the item than to lead back.
    const isPage = elementOf(id) === document.body;
    const byLabel = pressable.filter((element) => isClose(element) && !(isPage && /close|dismiss|关|關|閉/i.test(textOf(element))));
    const cancels = isPage ? [] : pressable.filter((element) => CANCEL.test(labelOf(element)));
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
    staying.expectJumpMenu();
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
  };
})();
