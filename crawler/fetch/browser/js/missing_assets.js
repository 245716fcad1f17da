// For `crawler verify`: lists what an offline page lacks. `emptyUrl` is what the offline copy has for a missing file.
(emptyUrl) => {
  const elementsIn = (root) =>
    [...root.querySelectorAll("*")].flatMap((element) => [element, ...(element.shadowRoot ? elementsIn(element.shadowRoot) : [])]);
  const selectorOf = ({ localName, id, classList }) => localName + (id ? `#${id}` : classList[0] ? `.${classList[0]}` : "");
  const uncaptured = [];
  const unplayable = [];
  for (const element of elementsIn(document)) {
    if (element.hasAttribute("data-missing")) uncaptured.push(element.getAttribute("data-missing"));
    else if (element.error) unplayable.push(element.currentSrc.slice(0, 200));
    if (element.hasAttribute("data-missing") || !element.checkVisibility()) continue;
    // The offline copy of an earlier release does not mark the video and audio that it lacks.
    if (element instanceof HTMLMediaElement && !element.getAttribute("src")) uncaptured.push(`the file of ${selectorOf(element)}`);
    for (const part of ["", "::before", "::after"]) {
      const style = getComputedStyle(element, part);
      if (part && style.content === "none") continue;
      if (style.backgroundImage.includes(`"${emptyUrl}"`)) uncaptured.push(`the background of ${selectorOf(element)}${part}`);
    }
  }
  return { uncaptured, unplayable };
};
