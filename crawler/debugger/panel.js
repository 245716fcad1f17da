// The debugger's panel. It shows the data that Python sends, and collects the user's commands for Python's next poll.
globalThis.panel = (() => {
  const GREEN = "#16a34a";
  const RED = "#dc2626";
  const { host, root, make, button, copyable, plural, commands, ask } = panelElements;

  const layer = make("div", { className: "layer", popover: "manual" });
  // These parts are drawn separately, so that a page that keeps changing does not interrupt the typing of a name.
  const [header, about, offer, nav, body] = ["header", "div", "div", "nav", "main"].map((tag) => make(tag));
  about.className = "about";
  const box = make("aside", { popover: "manual" }, header, about, offer, nav, body);
  root.append(layer, box);

  let data;
  let tab;
  // These are groups of elements for `highlights.draw`. While the mouse is over a field, only its group is drawn.
  let fieldGroups = [];
  let linkGroups = [];
  let focusedGroup;
  // The elements that the field on offer would read.
  let offeredElements;

  function visibleGroups() {
    if (picker.isOn) return [{ elements: offeredElements ?? picker.picks, colour: GREEN, kind: "picked" }];
    if (tab === "links") return linkGroups;
    return fieldGroups.filter((group) => !focusedGroup || group === focusedGroup);
  }
  function redraw() {
    highlights.draw(layer, [...visibleGroups(), { elements: [picker.hovered], colour: GREEN, kind: "hovered" }]);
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

  // A click is lost if its button is replaced between the press and the release, so drawing waits for the release.
  let isPressed = false;
  function onPress(event) {
    if (event.type === "pointerdown") {
      isPressed = panelElements.isInPanel(event);
    } else if (isPressed) {
      isPressed = false;
      setTimeout(render);
    }
  }
  for (const type of ["pointerdown", "pointerup", "pointercancel"]) addEventListener(type, onPress, true);

  function render() {
    if (isPressed) return;
    header.replaceChildren(
      make("b", {}, data.file),
      button("Pick", "Click an element to get a field", () => setPicking(!picker.isOn), picker.isOn ? "pick on" : "pick"),
      button("↻", "Load the page again", () => ask("reload")),
      button("⇄", "Move to the other side", () => box.classList.toggle("left")),
      button("–", "Fold", () => box.classList.toggle("folded")),
    );
    header.classList.toggle("recording", data.recording.isOn);
    about.replaceChildren(make("div", {},
      make("div", { className: "muted url" }, data.url),
      data.canGoBack && button("← Back to the list", "Load the list that this item is in", () => ask("back"), "back"),
      data.error && make("div", { className: "error" }, data.error, make("p", {}, "Showing the last good rules.")),
      data.notes.slice(0, 4).map((note) => make("div", { className: "note" }, note)),
      data.message && make("div", { className: data.message.isError ? "error" : "saved" }, data.message.text),
    ));
    nav.replaceChildren(...Object.keys(views).map((name) => button(name, "", () => selectTab(name), name === tab ? `${name} on` : name)));
    const { scrollTop } = body;
    body.replaceChildren(make("div", {}, views[tab](data)));
    body.scrollTop = scrollTop;
    redraw();
  }

  function choiceRow(choice) {
    const name = make("input", { value: choice.name, title: "The field's name", spellcheck: false });
    const row = make("div", { className: "choice" },
      make("div", { className: "head" }, make("b", {}, choice.title), make("span", { className: "count" }, plural(choice.count, "match", "es"))),
      copyable(choice.yaml),
      make("div", { className: "value" }, choice.value),
      make("div", { className: "buttons" }, name,
        button("Save", "Add this field to the file", () => ask("save_field", { id: choice.id, field: name.value.trim() }), "primary")),
    );
    row.onmouseenter = () => {
      offeredElements = choice.at.map(highlights.find);
      redraw();
    };
    return row;
  }

  // Shows the fields that a pick could become. With none, it shows how to pick.
  function showChoices(choices) {
    if (!choices.length) picker.picks = [];
    offeredElements = choices[0]?.at.map(highlights.find);
    let hint = "Click an element on the page.";
    if (choices.length) hint = picker.picks.length === 1 ? "Click a second like it to get the list." : `A list of ${choices[0].count}.`;
    offer.replaceChildren(make("div", { className: "picker", hidden: !picker.isOn && !choices.length },
      choices.map(choiceRow), picker.isOn && make("p", {}, `${hint} Esc ends picking.`)));
    redraw();
  }

  function setPicking(isOn) {
    picker.turn(isOn);
    showChoices([]);
    render();
  }
  function onKeyDown(event) {
    if (event.key !== "Escape" || !(picker.isOn || offeredElements)) return;
    // The page would close its dialog too.
    event.preventDefault();
    event.stopImmediatePropagation();
    setPicking(false);
  }
  addEventListener("keydown", onKeyDown, true);

  let isPanelWanted = true;
  function attach() {
    // While a modal dialog is open, nothing outside it can be clicked.
    const parent = document.querySelector("dialog:modal") ?? document.documentElement;
    if (host.parentNode === parent) return;
    parent.append(host);
    layer.showPopover();
    if (isPanelWanted) box.showPopover();
  }

  return {
    redrawSoon,
    focusGroup,
    showChoices,
    endPicking: () => setPicking(false),
    show(newData, withPanel) {
      data = newData;
      if (!tab) {
        tab = data.layout.tab;
        box.classList.toggle("left", data.layout.isLeft);
      }
      isPanelWanted = withPanel;
      focusedGroup = null;
      fieldGroups = [];
      for (const field of data.rules.flatMap((rule) => [...rule.fields, ...(rule.detail?.fields ?? [])])) {
        const style = field.name === "each" ? { kind: "item" } : { label: field.name };
        field.group = { elements: field.at.map(highlights.find), colour: field.colour, ...style };
        fieldGroups.push(field.group);
      }
      // The outlines of the list would be drawn across a dialog that covers it.
      const dialog = withPanel && dialogs.open();
      if (dialog && data.hasOpenDetail)
        for (const group of fieldGroups) group.elements = group.elements.filter((element) => dialog.contains(element ?? null));
      const elementsOf = (links) => links.map((link) => highlights.find(link.at));
      const followed = { elements: elementsOf(data.links.filter((link) => !link.reason)), colour: GREEN };
      const notFollowed = { elements: elementsOf(data.links.filter((link) => link.reason)), colour: RED, kind: "item" };
      linkGroups = [followed, notFollowed];
      // A screenshot has no tabs, so it shows the followed links together with the fields.
      if (!withPanel) fieldGroups.push({ ...followed, kind: "followed" });
      if (withPanel) recorder.watch();
      attach();
      render();
    },
    // Returns the user's commands and the page's state, and clears the commands.
    poll() {
      attach();
      const dialog = dialogs.open();
      return {
        commands: commands.splice(0),
        layout: { tab, isLeft: box.classList.contains("left") },
        url: location.href,
        entry: navigation.currentEntry?.key ?? "",
        edits: tracker.state.edits,
        window: recorder.takeOpenedWindow(),
        dialog: dialog ? highlights.addressOf(dialog) : null,
      };
    },
  };
})();
