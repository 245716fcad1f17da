// The debugger's panel. It only shows what Python sends, and crawled text only ever as text.
globalThis.panel ??= (() => {
  const make = (tag, properties = {}, ...children) => {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children.flat().filter((child) => child || child === 0));
    return element;
  };
  const host = make("snapshot-crawler-panel");
  // Important declarations inside a shadow root beat all of the page's, and no CSP applies to a made sheet.
  const root = host.attachShadow({ mode: "open" });
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(panelStyle);
  root.adoptedStyleSheets = [sheet];
  const layer = make("div", { className: "layer", popover: "manual" });
  const box = make("aside", { popover: "manual" });
  root.append(layer, box);

  const asked = { reload: false, picks: [] };
  let report, answer, hovered, focused;
  let [tab, isPicking, picks, groups, links] = ["rules", false, [], [], []];

  function redraw() {
    const shown = tab === "links" ? links : groups.filter((group) => !focused || group === focused);
    const picked = { elements: answer?.elements ?? picks, colour: "#16a34a", kind: "picked" };
    marks.draw(layer, [...(isPicking ? [picked] : shown), { elements: [hovered], colour: "#16a34a", kind: "hovered" }]);
  }
  let isDue = false;
  const redrawSoon = () => isDue || ((isDue = true), requestAnimationFrame(() => ((isDue = false), redraw())));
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
      field.lost && make("div", { className: "lost" }, field.lost),
      field.near.map((near) => make("div", { className: "near" }, "try ", copyable(near.css), ` ${near.count}× ${near.text}`)),
    );
    row.style.setProperty("--colour", field.colour);
    row.onmouseenter = () => ((focused = field.group), redraw());
    row.onmouseleave = () => ((focused = null), redraw());
    row.firstChild.onclick = () => field.group.elements[0]?.scrollIntoView({ block: "center", behavior: "smooth" });
    return row;
  }

  function rulesView() {
    if (!report.rules.length) return [make("p", { className: "soft" }, "No rules yet. Pick an element to get a field.")];
    return report.rules.toSorted((a, b) => b.applies - a.applies).map((rule) =>
      make("section", { className: rule.applies ? "" : "idle" },
        make("h2", {}, rule.name, make("span", { className: "count" }, rule.applies ? plural(rule.records, "record") : "does not apply")),
        rule.applies ? rule.fields.map(fieldRow) : make("p", { className: "soft" }, rule.why),
      ));
  }

  function linksView() {
    const byReason = Map.groupBy(report.links, (link) => link.reason ?? "");
    return [...byReason].sort().map(([reason, some]) =>
      make("section", {},
        make("h2", { className: reason ? "no" : "yes" }, reason ? `Not followed: ${reason}` : "Followed", make("span", { className: "count" }, some.length)),
        some.slice(0, 200).map((link) => make("div", { className: "link" }, link.text, make("span", { className: "soft" }, link.url))),
      ));
  }

  function pickerView() {
    const hint = !answer ? "Click an element on the page." : picks.length === 1 ? "Click a second like it to get the list." : `A list of ${answer.count}.`;
    return make("div", { className: "picker" }, answer && copyable(answer.yaml), make("p", {}, `${hint} Esc ends picking.`));
  }

  const VIEWS = { rules: rulesView, links: linksView, records: () => [make("pre", {}, JSON.stringify(report.records, null, 1))] };
  function render() {
    const scrolled = box.querySelector("main")?.scrollTop;
    const body = make("main", {}, VIEWS[tab]());
    box.replaceChildren(
      make("header", {},
        make("b", {}, report.file),
        button("Pick", "Click an element to get its selector", () => pick(!isPicking), isPicking ? "pick on" : "pick"),
        button("↻", "Load the page again, as a crawl would", () => (asked.reload = true)),
        button("⇄", "Move to the other side", () => box.classList.toggle("left")),
        button("–", "Fold", () => box.classList.toggle("folded")),
      ),
      make("div", { className: "about" },
        make("div", { className: "soft url" }, report.url),
        report.error && make("div", { className: "error" }, report.error, make("p", {}, "Showing the last good rules.")),
        report.notes.slice(0, 4).map((note) => make("div", { className: "note" }, note)),
        isPicking && pickerView(),
      ),
      make("nav", {}, Object.keys(VIEWS).map((name) => button(name, "", () => ((tab = name), render()), name === tab ? "on" : ""))),
      body,
    );
    body.scrollTop = scrolled;
    redraw();
  }

  function onPointer(event) {
    if (!isPicking || event.composedPath().includes(host)) return;
    let target = event.composedPath()[0];
    for (let inner; (inner = tracker.state.roots.get(target)?.elementFromPoint(event.clientX, event.clientY)) && inner !== target; ) target = inner;
    if (event.type === "mousemove") return void ((hovered = target), redrawSoon());
    event.preventDefault();
    event.stopImmediatePropagation();
    if (event.type !== "pointerup") return;
    picks = picks.length === 1 && picks[0].localName === target.localName && picks[0] !== target ? [picks[0], target] : [target];
    asked.picks = picks.map(marks.addressOf);
  }
  function pick(isOn) {
    [isPicking, picks, answer, hovered] = [isOn, [], null, null];
    for (const scope of marks.scopes())
      for (const type of ["mousemove", "pointerdown", "mousedown", "pointerup", "mouseup", "click"])
        scope.defaultView?.addEventListener(type, onPointer, true);
    render();
  }
  addEventListener("keydown", (event) => event.key === "Escape" && isPicking && pick(false), true);

  let isPanelWanted = true;
  function attach() {
    if (host.isConnected) return;
    document.documentElement.append(host);
    layer.showPopover();
    if (isPanelWanted) box.showPopover();
  }

  return {
    show(sent, withPanel) {
      [report, isPanelWanted, focused] = [sent, withPanel, null];
      groups = report.rules.flatMap((rule) => rule.fields).map((field) =>
        (field.group = { elements: field.at.map(marks.find), colour: field.colour, label: field.name === "each" ? "" : field.name, kind: field.name === "each" ? "item" : "" }));
      links = [true, false].map((isFollowed) => ({
        elements: report.links.filter((link) => !link.reason === isFollowed).map((link) => marks.find(link.at)),
        colour: isFollowed ? "#16a34a" : "#dc2626",
        kind: isFollowed ? "" : "item",
      }));
      if (!withPanel) groups.push({ ...links[0], kind: "followed" });
      attach();
      render();
    },
    picked(sent) {
      answer = { ...sent, elements: sent.at.map(marks.find) };
      render();
    },
    poll() {
      attach();
      const state = { ...asked, url: location.href, entry: navigation.currentEntry?.key ?? "", edits: tracker.state.edits };
      Object.assign(asked, { reload: false, picks: [] });
      return state;
    },
  };
})();
