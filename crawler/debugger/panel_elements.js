// The panel's place in the page, and the small parts that it is built from. Text is never inserted as HTML.
globalThis.panelElements = (() => {
  // Creates an element. Children that are false, null or empty are left out.
  function make(tag, properties = {}, ...children) {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children.flat(Infinity).filter((child) => child || child === 0));
    return element;
  }

  const host = make("snapshot-crawler-panel");
  // The panel writes to the user's file. Its root is closed, so that the page can neither read it nor press a button.
  // The page cannot restyle it, because !important rules inside a shadow root override all of the page's rules.
  // The stylesheet is constructed, so the page's Content Security Policy does not apply to it.
  const root = host.attachShadow({ mode: "closed" });
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(panelStyle);
  root.adoptedStyleSheets = [sheet];

  // A page closes its menus on a click elsewhere, and its dialogs take the focus back, so it is not told of these.
  const isInPanel = (event) => event.composedPath().includes(host);
  function hideFromPage(event) {
    if (isInPanel(event) || event.relatedTarget === host) event.stopPropagation();
  }
  for (const type of ["focus", "blur", "focusin", "focusout", "keydown", "keyup", "pointerdown", "pointerup", "mousedown", "mouseup"])
    addEventListener(type, hideFromPage, true);
  root.addEventListener("click", (event) => event.stopPropagation());

  function button(text, title, action, className = "") {
    return make("button", { title, className, onclick: (event) => event.isTrusted && action() }, text);
  }

  function copyable(text) {
    const code = make("code", { title: "Click to copy" }, text);
    code.onclick = () => {
      getSelection().selectAllChildren(code);
      code.classList.toggle("copied", document.execCommand("copy"));
    };
    return code;
  }

  const plural = (count, noun, ending = "s") => `${count} ${noun}${count === 1 ? "" : ending}`;

  // What the user has asked for since Python last polled.
  const commands = [];
  const ask = (name, details = {}) => commands.push({ name, ...details });

  return { host, root, make, button, copyable, plural, isInPanel, commands, ask };
})();
