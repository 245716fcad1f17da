// Finds the widgets of a page: the controls that show or hide content, grouped by what belongs together.
// There are four kinds. A "toggle" has one control that opens and closes something. A "hover" is open while the pointer
// is over its control. A "choice" has one control for each state, as tabs do. A "carousel" has slides, and controls
// that go to the next one or to a certain one.
if (!Object.hasOwn(globalThis, "widgetFinder")) globalThis.widgetFinder = (() => {
  const { queryAll, lineage, classOf, hasPointer, isDisabled, labelOf, hintsOf } = elements;
  const DECLARED = `[role=tab], [aria-expanded], [aria-haspopup], [aria-controls], [data-toggle], [data-bs-toggle], [role=button],
    button, summary, [onclick], [onmouseover], [onmouseenter], label[for]`;
  const LANDMARK = "nav, header, aside, footer, [role=navigation], [role=banner]";
  const PAGER = "[class*=pager i], [class*=paginat i], [class*=pagenav i], [aria-label*=paginat i]";
  const FIELD = "input, select, textarea, video, audio, [role=switch], [role=checkbox], [role=slider], [role=columnheader], thead, [contenteditable]";
  const OPEN_CLASS = /(^|[\s_-])(active|open|opened|expanded|show)(\s|_|$)/i;
  // These controls do something other than show content.
  const COMMAND = new RegExp(
    "(?<![a-z])(copy|print|download|play|pause|mute|fullscreen|theme|appearance|dark|like|vote|follow|subscribe|buy|add|cart|checkout|" +
      "accept|agree|load more|to top|search|scroll|refresh|reload|upload|export)(?![a-z])|复制|打印|下载|播放|点赞|收藏|关注|购买|加入|同意|加载更多|刷新|导出|搜索|查询|顶部",
    "i",
  );

  const leadsToPage = (link) => !/^\s*(#(?!!?\/)|javascript:|$)/i.test(link.getAttribute("href") ?? "");
  const shapeOf = (element) => `${element.localName}.${classOf(element).trim().split(/\s+/)[0]}`;

  function isCandidate(element) {
    if (element.matches("html, body") || isDisabled(element) || element.closest(`${FIELD}, ${PAGER}`)) return false;
    const link = element.closest("a[href]");
    if (link && leadsToPage(link) && !link.matches("[data-toggle], [data-bs-toggle], [role=button], [role=tab]")) return false;
    if (element.form && element.type !== "button" && element.localName === "button") return false;
    // The browser itself operates these, unless a script brings their content.
    if (element.localName === "summary" && element.parentElement.textContent.trim() !== element.textContent.trim()) return false;
    if (element.localName === "label" && element.control?.type !== "radio") return false;
    if (element.matches("[popovertarget]")) return false;
    const declaresContent = element.matches("[role=tab], [aria-expanded], [aria-controls], [data-toggle], [data-bs-toggle], label");
    const label = labelOf(element);
    if (/search|搜索/i.test(element.ariaLabel ?? "")) return false;
    return declaresContent || label.length > 30 || !COMMAND.test(label || hintsOf(element));
  }

  // Besides declared controls, there are those that are recognised only by their pointer cursor.
  function candidatesAmong(elements) {
    const declared = new Set(elements.filter((element) => element.matches(DECLARED)));
    const isPlainLink = (element) => element.matches("a[href]") && !/^\s*(#|#!|javascript:.*)?$/i.test(element.getAttribute("href"));
    const isPointerOnly = (element) =>
      hasPointer(element) && !hasPointer(lineage(element)[1]) && !isPlainLink(element) && !element.closest("label, tr") && !element.querySelector(DECLARED);
    const found = new Set(elements.filter((element) => (declared.has(element) || isPointerOnly(element)) && isCandidate(element)));
    // Of two nested controls, one is enough. It is the outer one, unless that holds more than a label.
    for (const element of found) {
      const outer = lineage(element).slice(1, 5).find((above) => found.has(above));
      if (outer) found.delete(outer.querySelectorAll(`${DECLARED}, a[href]`).length > 2 ? outer : element);
    }
    return [...found];
  }

  const isChosen = (control) =>
    control.ariaSelected === "true" || Boolean(control.control?.checked) || [control, control.closest("li")].some((part) => part && carousels.isCurrent(part));
  const isExpanded = (control) =>
    control.ariaExpanded === "true" || (!control.ariaExpanded && [control, control.parentElement].some((part) => OPEN_CLASS.test(classOf(part))));

  // Returns what the controls of one choice have in common, or null for a control that works alone.
  function groupOf(control) {
    // The sections of an accordion may have the role of tabs. But each opens and closes, and none is selected.
    if (control.matches("[role=tab][aria-expanded]:not([aria-selected], [data-toggle=tab], [data-toggle=pill])")) return null;
    const holder = control.closest("[role=tablist]") ?? (control.parentElement?.localName === "li" ? control.parentElement.parentElement : control.parentElement);
    if (control.matches("[role=tab], [data-toggle=tab], [data-bs-toggle=tab], label")) return holder;
    return control.matches("[aria-expanded], [aria-haspopup], summary") ? null : holder;
  }

  const mayOpenOnHover = (control) => control.matches("[aria-haspopup], [onmouseover], [onmouseenter], [class*=menu i], [class*=drop i]");
  // A menu item may be a link itself, so it must not be clicked. Its submenu then opens when the pointer is over it.
  function hasHiddenMenu(item) {
    const isHidden = (menu) => !menu.checkVisibility({ opacityProperty: true, visibilityProperty: true }) || !menu.offsetHeight;
    return [...item.children].slice(1).some((menu) => menu.querySelector("a[href]") && isHidden(menu));
  }

  function carouselWidget(root, isShown) {
    const { holders } = carousels.movingParts(root);
    const named = (pattern) => {
      const isNamed = (element) => pattern.test(`${classOf(element)} ${element.ariaLabel ?? ""} ${labelOf(element).slice(0, 20)}`);
      const isArrow = (element) => !holders.some((holder) => holder.contains(element)) && !element.closest("a[href^='/'], a[href^=http]") && isNamed(element);
      const arrows = (scope) => [...scope.querySelectorAll("*")].filter((element) => element.childElementCount < 4 && isArrow(element));
      return arrows(root)[0] ?? arrows(root.parentElement).find((arrow) => isShown(arrow) && !arrow.closest(PAGER));
    };
    const isDot = (element) => element.offsetWidth < root.offsetWidth / 4 && element.offsetHeight < root.offsetHeight / 3;
    const dots = holders.find((holder) => [...holder.children].every(isDot))?.children ?? [];
    const [next, previous] = [named(/(?<![a-z])next(?![a-z])|下一|right/i), named(/(?<![a-z])prev(ious)?(?![a-z])|上一|left/i)];
    return { kind: "carousel", root, next, previous, controls: [...dots].map((dot) => dot.querySelector("button") ?? dot) };
  }

  // Returns the widgets whose controls are among `elements`.
  function find(elements, isShown) {
    const among = new Set(elements);
    const carouselWidgets = carousels.all().filter((root) => among.has(root)).map((root) => carouselWidget(root, isShown));
    const arrows = carouselWidgets.flatMap(({ next, previous }) => [next, previous]);
    const { consent, dialog } = overlays.find();
    const covered = [...consent, ...dialog.filter((layer) => !among.has(layer))];
    const isFree = (control) => !arrows.includes(control) && ![...carouselWidgets.map(({ root }) => root), ...covered].some((area) => area.contains(control));
    const widgets = [];
    const candidates = candidatesAmong(elements).filter(isFree);
    for (const item of elements.filter((element) => element.localName === "li" && isFree(element) && hasHiddenMenu(element)))
      if (!candidates.some((control) => item.contains(control))) widgets.push({ kind: "hover", controls: [item] });
    for (const members of Map.groupBy(candidates, (control) => groupOf(control) ?? control).values()) {
      const isChoice = members.length > 1 && (members.filter(isChosen).length === 1 || members[0].matches("[role=tab]"));
      if (isChoice) widgets.push({ kind: "choice", controls: members, chosen: members.findIndex(isChosen) });
      else widgets.push(...members.map((control) => ({ kind: "toggle", controls: [control] })));
    }
    return [...widgets, ...carouselWidgets.filter((widget) => widget.next || widget.controls.length)];
  }

  // Returns the hidden controls that a narrow screen may show, such as the button of a phone menu.
  const phoneControls = (isShown) =>
    queryAll("button, [role=button], [aria-expanded], [aria-controls], [data-toggle], [data-bs-toggle], [class*=burger i], [class*=toggle i], [class*=menu-btn i]").filter(
      (element) => !isShown(element) && /menu|nav|burger|drawer|sidebar|菜单|导航/i.test(hintsOf(element) + element.textContent.slice(0, 40)) && isCandidate(element),
    );

  // A control in a landmark is probably on other pages too. Returns a text that is the same there, or else null.
  function repeatKey(control) {
    const landmark = control.closest(LANDMARK);
    if (!landmark) return null;
    const steps = [];
    for (let part = control; part !== landmark; part = part.parentElement) steps.push([...part.parentElement.children].indexOf(part));
    return `${shapeOf(landmark)} ${steps} ${control.localName} ${control.ariaLabel} ${landmark.textContent}`.toWellFormed();
  }

  return { find, phoneControls, repeatKey, shapeOf, isExpanded, mayOpenOnHover };
})();
