// Replays the recorded states of this page's tabs, menus, dialogs and carousels. It is the only script that may run here.
(() => {
  const holder = document.currentScript.previousElementSibling;
  const widgets = JSON.parse(holder.getAttribute("data-widgets"));
  const added = [...holder.content.children].map(({ content, dataset }) => (dataset.inSvg ? content.firstChild : content).firstChild);
  const elements = new Map();
  function index(scope) {
    for (const element of [scope, ...scope.querySelectorAll("*")]) {
      if (element.getAttribute?.("data-snapshot-id")) elements.set(element.getAttribute("data-snapshot-id"), element);
      if (element.shadowRoot) index(element.shadowRoot);
    }
  }
  [document.documentElement, ...added].filter(Boolean).forEach(index);
  const all = (ids = []) => ids.map((id) => elements.get(id)).filter(Boolean);

  // Each change returns a function that undoes it.
  const changes = {
    attribute(element, name, value) {
      const set = (text) => (text === null ? element.removeAttribute(name) : element.setAttribute(name, text));
      const before = element.getAttribute(name);
      set(value);
      return () => set(before);
    },
    class(element, name, isOn) {
      element.classList.toggle(name, isOn);
      return () => element.classList.toggle(name, !isOn);
    },
    insert(parent, number, beforeId) {
      const before = elements.get(beforeId);
      parent.insertBefore(added[number], before?.parentNode === parent ? before : null);
      return () => added[number].remove();
    },
    delete(element) {
      const placeholder = new Text();
      element.replaceWith(placeholder);
      return () => placeholder.replaceWith(element);
    },
    content(parent, items) {
      const before = [...parent.childNodes];
      parent.replaceChildren(...items.map((item) => item.text ?? elements.get(item.id) ?? added[item.added] ?? ""));
      return () => parent.replaceChildren(...before);
    },
  };

  let hasLaterStyles = false;
  let lastChange = 0;
  function show(widget, number) {
    if (!hasLaterStyles) document.head.append(holder.content.lastElementChild.content);
    hasLaterStyles = true;
    // A widget inside the state that ends may have changed the same elements, so it is undone first.
    const panels = all(widget.states[widget.current ?? 0].panels);
    const isInside = (other) => all(other.controls ?? other.next ?? other.states[0].controls).some((control) => panels.some((panel) => panel.contains(control)));
    for (const other of widgets) if (other !== widget && other.current && other.openedAt > widget.openedAt && isInside(other)) show(other, 0);
    for (const undo of widget.undo?.reverse() ?? []) undo();
    const state = widget.states[number];
    widget.current = number;
    widget.openedAt = ++lastChange;
    widget.undo = state.changes.filter(([, id]) => elements.has(id)).map(([name, id, ...rest]) => changes[name](elements.get(id), ...rest));
    for (const follower of all(state.followers)) {
      const { x, y } = all(widget.controls)[0].getBoundingClientRect();
      follower.style.translate = `${x - state.anchor[0]}px ${y - state.anchor[1]}px`;
    }
  }

  const isOpen = (widget) => widget.controls && widget.current;
  const holds = (widget, path) => all(widget.states[1].panels).some((panel) => path.includes(panel));
  const close = (widget) => show(widget, 0);
  const changedBy = (widget) => widget.states[1].changes.filter(([name]) => name !== "insert").map(([, id]) => elements.get(id));

  function toggle(widget, path) {
    // The pointer has already opened a hover menu, so a click must not close it.
    if (widget.current) return widget.kind === "hover" || close(widget);
    // The sections of an accordion close each other. They are known by the element that both change.
    const own = changedBy(widget).filter((element) => !element?.matches("html, body"));
    const others = widgets.filter((other) => isOpen(other) && !holds(other, path) && changedBy(other).some((element) => own.includes(element)));
    others.forEach(close);
    // A section that was open in the capture reveals nothing, and is open again now that the others are closed.
    if (widget.states[1].panels || !others.length) show(widget, 1);
  }

  // Returns what a click on this element does, if it is a control.
  function actionOf(element, path) {
    const is = (ids) => all(ids).includes(element);
    for (const widget of widgets) {
      const count = widget.states.length;
      const state = widget.states.findIndex(({ controls }) => is(controls));
      if (state >= 0) return [widget, () => show(widget, state)];
      if (is(widget.next)) return [widget, () => show(widget, ((widget.current ?? 0) + 1) % count)];
      if (is(widget.previous)) return [widget, () => show(widget, ((widget.current ?? 0) + count - 1) % count)];
      // A submenu may be inside its control, and a click in it must not close it.
      const isInSubmenu = widget.current && all(widget.states[1].panels).some((panel) => path.includes(panel) && element.contains(panel) && panel.childElementCount);
      if (is(widget.controls) && !isInSubmenu) return [widget, () => toggle(widget, path)];
      if (isOpen(widget) && (is(widget.states[1].closers) || (element === path[0] && is(widget.states[1].backdrops)))) return [widget, () => close(widget)];
    }
    return null;
  }

  // The viewer calls this to show a search hit. A widget's own control may be hidden inside another widget.
  window.showInWidget = function showInWidget(target, outer = []) {
    const isInside = (element) => element?.contains(target);
    const adds = ([name, , value]) => (name === "insert" ? [value] : name === "content" ? value.map((item) => item.added) : []);
    const shows = (state) => all(state.panels).some(isInside) || state.changes.flatMap(adds).some((number) => isInside(added[number]));
    for (const widget of widgets.filter((other) => !outer.includes(other))) {
      const number = widget.states.findIndex(shows);
      if (number < 0) continue;
      const [control] = all(widget.controls ?? widget.next ?? widget.states[number].controls);
      if (control && !control.checkVisibility()) showInWidget(control, [...outer, widget]);
      if (number !== (widget.current ?? 0)) show(widget, number);
    }
    // Another state may have replaced or hidden what the capture itself showed.
    for (const widget of widgets) if (widget.current && !target.checkVisibility() && widget.states.findIndex(shows) < 0) close(widget);
  };

  addEventListener("click", (event) => {
    const path = event.composedPath().filter((node) => node instanceof Element);
    // A click on a label is sent on to its input, and must not count twice.
    if (path[0].localName === "input" && path[0].labels?.length) return;
    let action = null;
    for (const element of path) {
      action = actionOf(element, path);
      if (action || element.matches("a[href]:not([href^='#'])")) break;
    }
    const isInOpenOverlay = (widget) => widgets.some((other) => isOpen(other) && other.openedAt > widget.openedAt && holds(other, path));
    for (const widget of widgets.filter(isOpen))
      if (widget.states[1].isOverlay && widget !== action?.[0] && !holds(widget, path) && !isInOpenOverlay(widget)) close(widget);
    if (!action) return;
    if (!path.some((element) => element.localName === "label")) event.preventDefault();
    action[1]();
  });

  // The delay lets the pointer cross the gap between a control and its menu.
  addEventListener("mouseover", (event) => {
    const path = event.composedPath();
    for (const widget of widgets.filter(({ kind }) => kind === "hover")) {
      clearTimeout(widget.closeTimer);
      const isOnControl = all(widget.controls).some((control) => path.includes(control));
      const isInMenu = widgets.some((other) => isOpen(other) && holds(other, path));
      if (isOnControl && !widget.current) toggle(widget, path);
      else if (widget.current && !isOnControl && !isInMenu) widget.closeTimer = setTimeout(close, 300, widget);
    }
  });

  // A carousel's script gave its slides the width of the crawl's screen. On a narrower screen they are scaled to fit.
  function fitSlides() {
    const changes = widgets.filter(({ kind }) => kind === "carousel").flatMap(({ states }) => states[1].changes);
    for (const track of all(changes.filter(([, , name]) => name === "style").map(([, id]) => id))) {
      const [frame, slide] = [track.parentElement, track.firstElementChild];
      if (!frame || !slide?.style.width.endsWith("px")) continue;
      frame.style.zoom = "";
      if (slide.offsetWidth > innerWidth && frame.clientWidth) frame.style.zoom = frame.clientWidth / slide.offsetWidth;
    }
  }
  for (const type of ["load", "resize"]) addEventListener(type, fitSlides);

  addEventListener("keydown", (event) => {
    const [element] = event.composedPath();
    if (event.key === "Escape") widgets.filter((widget) => isOpen(widget) && widget.states[1].isOverlay).reverse().forEach(close);
    // The browser does this only for its own buttons and links.
    if (event.key === "Enter" && !element.matches("button, a[href], summary") && actionOf(element, [])) element.click();
  });
})();
