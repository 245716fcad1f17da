// Finds the dialog or drawer that is open.
globalThis.dialogs = (() => {
  const DIALOGS = "dialog[open], [role=dialog], [role=alertdialog], [aria-modal=true]";
  const NOT_A_DIALOG = /load|spin|toast|select|dropdown|tooltip/i;
  // These are the places across the window where a drawer or a dialog lies.
  const PLACES = [[0.5, 0.5], [0.5, 0.25], [0.9, 0.5], [0.1, 0.5]];

  // A closed dialog may stay in the page, with only its content hidden.
  const hasContent = (element) =>
    element.checkVisibility({ visibilityProperty: true }) && (element.innerText?.trim() || element.querySelector("iframe"));

  // Many libraries give their dialogs no role. Such a dialog is a fixed box that covers another part of the page.
  function coveringBoxes() {
    return PLACES.flatMap(([x, y]) => {
      const stack = document.elementsFromPoint(x * innerWidth, y * innerHeight).filter((element) => element !== panelElements.host);
      let box;
      for (let node = stack[0]; node; node = node.parentElement) if (getComputedStyle(node).position === "fixed") box = node;
      const covers = box && stack.some((element) => !box.contains(element) && !element.contains(box));
      return covers && hasContent(box) && !NOT_A_DIALOG.test(box.className) ? [box] : [];
    });
  }
  const partsOfLayout = new Set(coveringBoxes());

  return {
    open(owner = document) {
      const named = [...owner.querySelectorAll(DIALOGS)].findLast(hasContent);
      if (named || owner !== document) return named;
      return coveringBoxes().find((box) => !partsOfLayout.has(box));
    },
  };
})();
