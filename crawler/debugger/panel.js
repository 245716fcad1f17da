// The debugger's panel. It shows the report that Python sends. Crawled text is always inserted as text, never as HTML.
globalThis.panel ??= (() => {
  const GREEN = "#16a34a";
  const RED = "#dc2626";

  // Creates an element. Children that are false, null or empty are left out.
  const make = (tag, properties = {}, ...children) => {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children.flat().filter((child) => child || child === 0));
    return element;
  };
  const host = make("snapshot-crawler-panel");
  // The page cannot restyle the panel, because !important rules inside a shadow root override all of the page's rules.
  // The stylesheet is constructed, so the page's Content Security Policy does not apply to it.
  const root = host.attachShadow({ mode: "open" });
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(panelStyle);
  root.adoptedStyleSheets = [sheet];
  const layer = make("div", { className: "layer", popover: "manual" });
  const box = make("aside", { popover: "manual" });
  root.append(layer, box);

  // What the user has asked for since Python last called `poll`.
  const requests = { reload: false, picks: [] };
  let report;
  let tab = "rules";
  // These are groups of elements for `highlights.draw`. While the mouse is over a field, only its group is drawn.
  let fieldGroups = [];
  let linkGroups = [];
  let focusedGroup;
  // The picker's state: the clicked elements, the field that Python proposed for them, and the element under the mouse.
  let isPicking = false;
  let picks = [];
  let pickedField;
  let hovered;

  function visibleGroups() {
    if (isPicking) return [{ elements: pickedField?.elements ?? picks, colour: GREEN, kind: "picked" }];
    if (tab === "links") return linkGroups;
    return fieldGroups.filter((group) => !focusedGroup || group === focusedGroup);
  }
  function redraw() {
    highlights.draw(layer, [...visibleGroups(), { elements: [hovered], colour: GREEN, kind: "hovered" }]);
  }
  let isRedrawScheduled = false;
  function redrawSoon() {
    if (isRedrawScheduled) return;
    isRedrawScheduled = true;
    requestAnimationFrame(() => {
      isRedrawScheduled = false;
      redraw();
    });
  }
  function focusGroup(group) {
    focusedGroup = group;
    redraw();
  }
  function selectTab(name) {
    tab = name;
    render();
  }
  addEventListener("scroll", redrawSoon, true);
  addEventListener("resize", redrawSoon);

  const button = (text, title, onclick, className = "") => make("button", { title, onclick, className }, text);
  const plural = (count, noun, ending = "s") => `${count} ${noun}${count === 1 ? "" : ending}`;
  function copyable(text) {
    const code = make("code", { title: "Click to copy" }, text);
    code.onclick = () => {
      getSelection().selectAllChildren(code);
      code.classList.toggle("copied", document.execCommand("copy"));
    };
    return code;
  }

  function fieldRow(field) {
    const row = make("div", { className: "field" },
      make("div", { className: "head" }, make("b", {}, field.name), make("span", { className: "count" }, plural(field.count, "match", "es"))),
      field.value !== null && make("div", { className: "value" }, field.value),
      field.lost && make("div", { className: "problem" }, field.lost),
      field.near.map(({ css, count, text }) => make("div", { className: "suggestion" }, "try ", copyable(css), ` ${count}× ${text}`)),
    );
    row.style.setProperty("--colour", field.colour);
    row.onmouseenter = () => focusGroup(field.group);
    row.onmouseleave = () => focusGroup(null);
    row.firstChild.onclick = () => field.group.elements[0]?.scrollIntoView({ block: "center", behavior: "smooth" });
    return row;
  }

  function rulesView() {
    if (!report.rules.length) return [make("p", { className: "muted" }, "No rules yet. Pick an element to get a field.")];
    return report.rules.toSorted((a, b) => b.applies - a.applies).map((rule) =>
      make("section", { className: rule.applies ? "" : "inactive" },
        make("h2", {}, rule.name, make("span", { className: "count" }, rule.applies ? plural(rule.records, "record") : "does not apply")),
        rule.applies ? rule.fields.map(fieldRow) : make("p", { className: "muted" }, rule.why),
      ));
  }

  function linksView() {
    const byReason = Map.groupBy(report.links, (link) => link.reason ?? "");
    return [...byReason].sort().map(([reason, links]) =>
      make("section", {},
        make("h2", { className: reason ? "not-followed" : "followed" }, reason ? `Not followed: ${reason}` : "Followed", make("span", { className: "count" }, links.length)),
        links.slice(0, 200).map((link) => make("div", { className: "link" }, link.text, make("span", { className: "muted" }, link.url))),
      ));
  }

  function pickerView() {
    let hint = "Click an element on the page.";
    if (pickedField) hint = picks.length === 1 ? "Click a second like it to get the list." : `A list of ${pickedField.count}.`;
    return make("div", { className: "picker" }, pickedField && copyable(pickedField.yaml), make("p", {}, `${hint} Esc ends picking.`));
  }

  const VIEWS = { rules: rulesView, links: linksView, records: () => [make("pre", {}, JSON.stringify(report.records, null, 1))] };
  function render() {
    const scrollTop = box.querySelector("main")?.scrollTop;
    const body = make("main", {}, VIEWS[tab]());
    box.replaceChildren(
      make("header", {},
        make("b", {}, report.file),
        button("Pick", "Click an element to get its selector", () => setPicking(!isPicking), isPicking ? "pick on" : "pick"),
        button("↻", "Load the page again, as a crawl would", () => (requests.reload = true)),
        button("⇄", "Move to the other side", () => box.classList.toggle("left")),
        button("–", "Fold", () => box.classList.toggle("folded")),
      ),
      make("div", { className: "about" },
        make("div", { className: "muted url" }, report.url),
        report.error && make("div", { className: "error" }, report.error, make("p", {}, "Showing the last good rules.")),
        report.notes.slice(0, 4).map((note) => make("div", { className: "note" }, note)),
        isPicking && pickerView(),
      ),
      make("nav", {}, Object.keys(VIEWS).map((name) => button(name, "", () => selectTab(name), name === tab ? "on" : ""))),
      body,
    );
    body.scrollTop = scrollTop;
    redraw();
  }

  function onPointer(event) {
    if (!isPicking || event.composedPath().includes(host)) return;
    const target = innermostTarget(event);
    if (event.type === "mousemove") {
      hovered = target;
      redrawSoon();
      return;
    }
    event.preventDefault();
    event.stopImmediatePropagation();
    if (event.type !== "pointerup") return;
    const isSecondOfList = picks.length === 1 && picks[0].localName === target.localName && picks[0] !== target;
    picks = isSecondOfList ? [picks[0], target] : [target];
    requests.picks = picks.map(highlights.addressOf);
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
  function setPicking(isOn) {
    isPicking = isOn;
    picks = [];
    pickedField = hovered = null;
    for (const scope of highlights.scopes())
      for (const type of ["mousemove", "pointerdown", "mousedown", "pointerup", "mouseup", "click"])
        scope.defaultView?.addEventListener(type, onPointer, true);
    render();
  }
  function onKeyDown(event) {
    if (event.key === "Escape" && isPicking) setPicking(false);
  }
  addEventListener("keydown", onKeyDown, true);

  let isPanelWanted = true;
  function attach() {
    if (host.isConnected) return;
    document.documentElement.append(host);
    layer.showPopover();
    if (isPanelWanted) box.showPopover();
  }

  return {
    show(newReport, withPanel) {
      report = newReport;
      isPanelWanted = withPanel;
      focusedGroup = null;
      fieldGroups = [];
      for (const field of report.rules.flatMap((rule) => rule.fields)) {
        const style = field.name === "each" ? { kind: "item" } : { label: field.name };
        field.group = { elements: field.at.map(highlights.find), colour: field.colour, ...style };
        fieldGroups.push(field.group);
      }
      const elementsOf = (links) => links.map((link) => highlights.find(link.at));
      const followed = { elements: elementsOf(report.links.filter((link) => !link.reason)), colour: GREEN };
      const notFollowed = { elements: elementsOf(report.links.filter((link) => link.reason)), colour: RED, kind: "item" };
      linkGroups = [followed, notFollowed];
      // A screenshot has no tabs, so it shows the followed links together with the fields.
      if (!withPanel) fieldGroups.push({ ...followed, kind: "followed" });
      attach();
      render();
    },
    showPickedField(field) {
      pickedField = { ...field, elements: field.at.map(highlights.find) };
      render();
    },
    // Returns the user's requests and the page's state, and clears the requests.
    poll() {
      attach();
      const state = { ...requests, url: location.href, entry: navigation.currentEntry?.key ?? "", edits: tracker.state.edits };
      Object.assign(requests, { reload: false, picks: [] });
      return state;
    },
  };
})();
