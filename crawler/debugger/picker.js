// While the picker is on, a click chooses an element, and does not reach the page.
globalThis.picker = (() => {
  function onPointer(event) {
    if (!picker.isOn || !event.isTrusted || panelElements.isInPanel(event)) return;
    const target = innermostTarget(event);
    if (event.type === "mousemove") {
      picker.hovered = target;
      panel.redrawSoon();
      return;
    }
    event.preventDefault();
    event.stopImmediatePropagation();
    if (event.type !== "pointerup") return;
    const [first] = picker.picks;
    const isSecondOfList = picker.picks.length === 1 && first !== target && kindOf(first) === kindOf(target);
    picker.picks = isSecondOfList ? [first, target] : [target];
    panelElements.ask("pick", { addresses: picker.picks.map(highlights.addressOf), hidden: highlights.hiddenElements().map(highlights.addressOf) });
  }

  // Two cells of one row are two fields, and so are two parts with different classes. Neither pair is a list.
  function kindOf(element) {
    const cell = element.closest("td, th, [role=cell], [role=gridcell]");
    return `${element.localName} ${element.classList[0]} ${cell && [...cell.parentNode.children].indexOf(cell)}`;
  }

  // An event's path stops at a closed shadow root, so the element inside is found by its position.
  function innermostTarget(event) {
    let target = event.composedPath()[0];
    while (true) {
      const inner = tracker.state.roots.get(target)?.elementFromPoint(event.clientX, event.clientY);
      if (!inner || inner === target) return target;
      target = inner;
    }
  }

  function turn(isOn) {
    Object.assign(picker, { isOn, picks: [], hovered: null });
    for (const scope of highlights.scopes())
      for (const type of ["mousemove", "pointerdown", "mousedown", "pointerup", "mouseup", "click"])
        scope.defaultView?.addEventListener(type, onPointer, true);
  }

  return { isOn: false, picks: [], hovered: null, turn, innermostTarget };
})();
