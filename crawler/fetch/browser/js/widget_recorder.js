// Notes what a widget's controls change in the DOM. widget_recorder.py operates the controls and calls these functions.
//
// An element is "known" if it has a number, which the capture writes as `_id`. Those are the elements of the page's
// capture, and the ones that the states now open have added.
if (!Object.hasOwn(globalThis, "widgetRecorder")) globalThis.widgetRecorder = (() => {
  const { describe, queryAll, lineage } = elements;
  // A menu opens within this time. A longer timer hides a message, or moves a carousel on.
  const MAX_TIMER_MS = 1000;
  const numbers = new Map(); // known element → its attributes for the capture
  let lastNumber = 0;
  const recordings = []; // the widgets that are being recorded, outermost first
  const found = [];
  const tried = new WeakSet();
  const expandedAtFirst = new WeakSet();
  const ruleCounts = new Map();
  let storedAtFirst = null;

  const hasOneControl = ({ kind }) => kind === "toggle" || kind === "hover";
  const allElements = () => queryAll("*").filter((element) => !element.closest("head"));
  const number = (element) => numbers.set(element, { _id: `${++lastNumber}` });
  const idsOf = (elements) => elements.map((element) => numbers.get(element)?._id).filter(Boolean).join(" ");
  const sheetElements = () => [...document.querySelectorAll("style, link[rel~=stylesheet]")];
  const ruleCount = (element) => (element.localName === "style" ? element.sheet?.cssRules.length : 0);

  function isShown(element) {
    if (!element.checkVisibility({ opacityProperty: true, visibilityProperty: true })) return false;
    const { width, height, left, right } = element.getBoundingClientRect();
    return width >= 2 && height >= 2 && right > 0 && left < innerWidth;
  }
  const shownElements = () => new Set(allElements().filter(isShown));
  const outermost = (elements) => {
    const all = new Set(elements);
    return elements.filter((element) => !lineage(element).slice(1).some((above) => all.has(above)));
  };

  // Only the end of a transition is recorded, so there is no need to wait for it.
  function finishAnimations({ target }) {
    for (const animation of target.getAnimations({ subtree: true }))
      if (Number.isFinite(animation.effect.getComputedTiming().endTime) && animation.playState === "running") animation.finish();
  }

  // Call this before the page's capture.
  function start() {
    tracker.waitOnlyForTimersUpTo(MAX_TIMER_MS);
    for (const type of ["transitionrun", "animationstart"]) addEventListener(type, finishAnimations, true);
    allElements().forEach(number);
    tracker.state.marks = numbers;
    for (const element of sheetElements()) ruleCounts.set(element, ruleCount(element));
    for (const control of numbers.keys()) if (widgetFinder.isExpanded(control)) expandedAtFirst.add(control);
    try {
      storedAtFirst = { ...localStorage };
    } catch {}
  }

  // `Widget` in widget_recorder.py explains each field.
  function describeWidget(widget) {
    const control = (element) => element && { ...describe([element])[0], number: idsOf([element]) };
    const first = widget.controls[0] ?? widget.next;
    return {
      index: found.push(widget) - 1,
      kind: widget.kind,
      controls: widget.controls.map(control),
      next: control(widget.next),
      previous: control(widget.previous),
      chosen: widget.chosen ?? -1,
      shape: widgetFinder.shapeOf(first),
      repeatKey: hasOneControl(widget) ? widgetFinder.repeatKey(first) : null,
    };
  }

  // Returns the widgets that have not been tried. Inside an open state, only those that it has revealed count.
  function findWidgets() {
    const revealed = recordings.at(-1)?.revealed;
    // A part of a control is the same control again, unless it is in a submenu that the control has just opened.
    const wasTried = (element) => lineage(element).slice(0, 3).some((part) => tried.has(part) && (part === element || part !== recordings.at(-1)?.control));
    const isNew = (element) => numbers.has(element) && !wasTried(element) && (!revealed || revealed.has(element));
    // Content that fades in further down is transparent now, but its controls can still be operated.
    const isLaidOut = (element) => element.checkVisibility({ visibilityProperty: true }) && element.getBoundingClientRect().right > 0;
    const closers = recordings.at(-1)?.closers ?? [];
    const elements = allElements().filter((element) => isNew(element) && isLaidOut(element) && !lineage(element).some((part) => closers.includes(part)));
    const widgets = widgetFinder.find(elements, isShown);
    for (const widget of widgets) for (const part of [...widget.controls, widget.root]) if (part) tried.add(part);
    return widgets.map(describeWidget);
  }

  const phoneWidgets = () =>
    widgetFinder.phoneControls(isShown).filter((control) => numbers.has(control) && !tried.has(control)).map((control) => describeWidget({ kind: "toggle", controls: [control] }));

  function markTried(index) {
    for (const control of found[index].controls) tried.add(control);
  }

  const observer = new MutationObserver(noteMutations);
  function noteMutations(records) {
    const recording = recordings.at(-1);
    for (const { type, target } of recording ? records : []) {
      const changed = type === "characterData" ? target.parentNode : target;
      const known = changed && lineage(changed).find((element) => numbers.has(element));
      if (!known || document.head.contains(changed) || recording.ignored.some((area) => area.contains(known))) continue;
      recording.touched.set(known, recording.touched.get(known) || type !== "attributes" || known !== changed);
    }
  }

  // Returns the controls that were open until this widget was used, as one section of an accordion closes the others.
  function closedByThisWidget() {
    const { touched, control } = recordings.at(-1);
    const near = new Set([...touched.keys()].flatMap((element) => [element, ...element.children]));
    const wasClosed = (other) => other !== control && near.has(other) && expandedAtFirst.has(other) && !widgetFinder.isExpanded(other);
    return describe(found.filter(({ kind }) => kind === "toggle").map((widget) => widget.controls[0]).filter(wasClosed));
  }

  // Returns false if the page has removed the widget in the meantime.
  async function begin(index) {
    const widget = found[index];
    const control = widget.controls[0] ?? widget.next;
    if (!control.isConnected) return false;
    const { top, bottom } = control.getBoundingClientRect();
    if (top < 0 || bottom > innerHeight) {
      control.scrollIntoView({ block: "center", behavior: "instant" });
      await tracker.nextFrame();
    }
    noteMutations(observer.takeRecords());
    // `touched` maps each changed element to whether its children have changed too.
    const recording = { widget, control, touched: new Map(), added: [], shown: shownElements() };
    recording.ignored = carousels.all().filter((root) => root !== widget.root && !root.contains(control));
    recordings.push(recording);
    for (const root of tracker.documentAndShadowRoots()) observer.observe(root, { subtree: true, childList: true, characterData: true, attributes: true });
    return true;
  }

  const mayOpenOnHover = () => widgetFinder.mayOpenOnHover(recordings.at(-1).control);

  // The events are those that a pointer causes when it enters or leaves the control. The handler may be on the
  // control, on the label inside it, or on the menu item around it.
  function hover(isEntering) {
    const { control } = recordings.at(-1);
    const innermost = lineage(control.firstElementChild ?? control).slice(0, 3);
    for (const device of ["pointer", "mouse"]) {
      const send = (element, type, bubbles) => element.dispatchEvent(new PointerEvent(device + type, { bubbles, pointerType: "mouse", relatedTarget: document.body }));
      send(innermost[0], isEntering ? "over" : "out", true);
      for (const element of isEntering ? innermost.toReversed() : innermost) send(element, isEntering ? "enter" : "leave", false);
    }
  }

  // A closed dialog often stays in the DOM. It is left out of later states, because it would only repeat.
  const isRendered = (element) => [element, ...element.querySelectorAll("*")].some((part) => part.checkVisibility() && part.getBoundingClientRect().height > 0);

  function writeChanges(recording, write) {
    for (const [element, hasNewChildren] of recording.touched) {
      if (!element.isConnected || !numbers.has(element) || recording.replacedNumbers.has(element)) continue;
      write.markup("<_changed>");
      write.startAndEndTag(element);
      if (hasNewChildren) {
        write.markup("<_children>");
        for (const child of element.childNodes) {
          if (child.nodeType === Node.TEXT_NODE || recording.added.includes(child)) write.node(child);
          else if (numbers.has(child)) write.markup(`<_keep _id="${numbers.get(child)._id}"/>`);
        }
        write.markup("</_children>");
      }
      write.markup("</_changed>");
    }
  }

  // Numbers the visible elements that the widget has added. An older element inside them gets no second number.
  function numberAddedElements(recording) {
    recording.added = [];
    recording.replacedNumbers = new Map();
    for (const [element, hasNewChildren] of recording.touched)
      if (hasNewChildren && element.isConnected) recording.added.push(...[...element.children].filter((child) => !numbers.has(child) && isRendered(child)));
    const within = (element) => [element, ...[element, tracker.state.roots.get(element)].flatMap((holder) => [...(holder?.children ?? [])].flatMap(within))];
    for (const element of recording.added.flatMap(within)) {
      recording.replacedNumbers.set(element, numbers.get(element));
      number(element);
    }
  }

  // Returns the capture of what differs now, or null if the click has shown and hidden nothing.
  function captureState(options) {
    const recording = recordings.at(-1);
    const { widget, control } = recording;
    noteMutations(observer.takeRecords());
    if (widget.root) {
      const { holders, parts } = carousels.movingParts(widget.root);
      for (const part of parts) recording.touched.set(part, recording.touched.get(part) || holders.includes(part));
    }
    // A click often draws a ripple or turns an arrow inside its control, and that is no content.
    const isDecoration = (element) => widget.controls.some((own) => own.contains(element)) && !element.textContent.trim();
    const isOwn = (element) => !isDecoration(element) && !recording.ignored.some((area) => area.contains(element));
    const shown = shownElements();
    const revealed = [...shown].filter((element) => !recording.shown.has(element) && isOwn(element));
    const concealed = [...recording.shown].filter((element) => !shown.has(element) && isOwn(element));
    if (hasOneControl(widget) && !revealed.length && !concealed.length) return null;
    numberAddedElements(recording);
    const panels = outermost(revealed);
    const isFloating = (panel) => lineage(panel).some((part) => !part.contains(control) && /fixed|absolute/.test(getComputedStyle(part).position));
    const isMenu = [...recording.touched.keys(), control].some((part) => part.ariaHasPopup && part.ariaExpanded === "true");
    const isOverlay = hasOneControl(widget) && panels.some((panel) => (isMenu || isFloating(panel)) && (panel.textContent.trim() || overlays.coversScreen(panel)));
    const closers = widget.kind === "toggle" ? overlays.closeControlsIn(panels) : [];
    Object.assign(recording, { revealed: new Set(revealed), concealed, panels, closers, isOverlay });
    // A menu with a fixed position has to follow its control when the reader has scrolled to another place.
    const follows = (part) => !part.contains(control) && getComputedStyle(part).position === "fixed" && part.offsetHeight < 0.9 * innerHeight && part.offsetWidth < 0.9 * innerWidth;
    const { x, y } = control.getBoundingClientRect();
    const attributes = {
      _panels: idsOf(panels),
      _closers: idsOf([...closers, ...(control.isConnected ? [] : recording.added.filter((added) => added.textContent.length < 60))]),
      _backdrops: idsOf(revealed.filter(overlays.coversScreen)),
      _overlay: isOverlay ? "1" : "",
      _followers: control.matches("[aria-haspopup]:not([aria-haspopup=dialog])") ? idsOf([...new Set(panels.flatMap(lineage))].filter(follows)) : "",
      _anchor: `${Math.round(x)} ${Math.round(y)}`,
    };
    const startTag = `<_state${Object.entries(attributes).map(([name, value]) => (value ? ` ${name}="${value}"` : "")).join("")}>`;
    return capture(options, (write) => {
      write.markup(startTag);
      writeChanges(recording, write);
      write.markup("</_state>");
    });
  }

  // Call this before the next click of the same widget. The elements that the state added are then unknown again.
  function leaveState() {
    const recording = recordings.at(-1);
    for (const [element, earlier] of recording.replacedNumbers ?? []) {
      if (earlier) numbers.set(element, earlier);
      else numbers.delete(element);
    }
    recording.replacedNumbers = null;
  }

  function isStillOpen() {
    const { panels = [], concealed = [] } = recordings.at(-1);
    return panels.length ? panels.some((panel) => panel.isConnected && isShown(panel)) : concealed.some((element) => element.isConnected && !isShown(element));
  }

  // Returns what may close the open state, the safest first: "escape" for the key, or a control.
  function waysToClose() {
    const { control, closers = [], isOverlay } = recordings.at(-1);
    const bareClosers = closers.filter((closer) => closer.textContent.trim().length < 7 && closer.isConnected);
    const toggle = control.isConnected ? [control] : [];
    if (!isOverlay) return describe([...toggle, ...bareClosers.slice(0, 1)]);
    return bareClosers.length ? [...describe(bareClosers.slice(0, 1)), "escape", ...describe(toggle)] : [...describe(toggle), "escape"];
  }

  function end() {
    leaveState();
    observer.takeRecords();
    recordings.pop();
  }

  // Ends the recording. Returns the capture of the style sheets that the widgets have added or extended.
  function finish(options) {
    observer.disconnect();
    tracker.state.marks = null;
    // A page may remember that a section was opened, and would then show it open on the next page of the crawl.
    if (storedAtFirst) {
      for (const name of Object.keys(localStorage)) if (!Object.hasOwn(storedAtFirst, name)) localStorage.removeItem(name);
      for (const [name, value] of Object.entries(storedAtFirst)) localStorage.setItem(name, value);
    }
    return capture(options, (write) => {
      write.markup("<_styles>");
      for (const element of sheetElements()) if (ruleCounts.get(element) !== ruleCount(element)) write.node(element);
      write.markup("</_styles>");
    });
  }

  // A carousel may mark its new slide only some frames after the click, so `earlier` positions are given time to change.
  async function slide(index, earlier = []) {
    const { root } = found[index];
    for (let tries = 0; tries < 5 && carousels.positionOf(root) === earlier.at(-1); tries++) await tracker.sleep(100);
    const position = carousels.positionOf(root);
    return { position, isFirst: position === (carousels.firstPositionOf(root) ?? position) };
  }

  return { start, findWidgets, phoneWidgets, markTried, closedByThisWidget, begin, mayOpenOnHover, hover, captureState, leaveState, isStillOpen, waysToClose, end, finish, slide };
})();
