// Tells Python what the user does in the page. Events that a script made are ignored.
globalThis.recorder = (() => {
  const CONTROLS = `a[href], button, input, select, textarea, summary, label, [onclick], [role=button], [role=link],
    [role=tab], [role=option], [role=menuitem], [role=combobox], [role=checkbox], [role=radio], [role=switch]`;
  const SECRET_NAME = /passw|passcode|passphrase|pwd|secret|token|api.?key|one-time-code|cc-(number|csc)|密码|密碼|口令|(\b|_)(pass|pin|otp|cvv|cvc)(\b|_)/i;
  const CAPTURE_LIMITS = { maxDepth: 200, maxBytes: 30_000_000 };
  const WINDOW_WAIT_MS = 3000;

  const wasPassword = new WeakSet();
  const watchedWindows = new WeakSet();
  // The field that the user is typing into. Its text is sent once, when the user does something else.
  let typedField;
  let clickedAt = -Infinity;

  // A "show password" button changes the type of the input, perhaps before anything has been typed.
  const typeObserver = new MutationObserver((changes) => {
    for (const { target, oldValue } of changes) if (oldValue?.toLowerCase() === "password") wasPassword.add(target);
  });

  function isSecret(field) {
    const labels = [...(field.labels ?? [])].map((label) => label.textContent);
    const names = [field.name, field.id, field.autocomplete, field.placeholder, field.ariaLabel, ...labels];
    const isMasked = getComputedStyle(field).webkitTextSecurity !== "none";
    return field.type === "password" || wasPassword.has(field) || isMasked || SECRET_NAME.test(names.join(" "));
  }

  const isTextField = (element) =>
    element.isContentEditable || (element.matches("input, textarea") && element.matches(":read-write") && element.type !== "file");
  const hasPointer = (element) => element && getComputedStyle(element).cursor === "pointer";

  // Children inherit the cursor, so the outermost element that has a pointer is the one that was made to be clicked.
  function controlAround(element) {
    const control = element.closest(CONTROLS);
    if (control) return control;
    let outermost = element.closest("svg")?.parentElement ?? element;
    while (hasPointer(outermost) && hasPointer(outermost.parentElement)) outermost = outermost.parentElement;
    return hasPointer(outermost) ? outermost : null;
  }

  // The capture is made at once, because the event is about to change the page.
  function send(kind, element, value = null) {
    if (location.protocol === "file:" || !element.isConnected) return;
    const { xml } = (element.ownerDocument.defaultView.capture ?? capture)(CAPTURE_LIMITS);
    if (!xml) return;
    function addressInFrame(node) {
      if (!node) return null;
      const steps = highlights.addressOf(node);
      return steps.slice(steps.lastIndexOf("frame") + 1);
    }
    const owner = element.ownerDocument;
    sendUserEvent(JSON.stringify({
      kind,
      xml,
      element: addressInFrame(element),
      control: addressInFrame(controlAround(element)),
      // All of a frame counts as the dialog that holds the frame.
      dialog: addressInFrame(dialogs.open(owner) ?? (dialogs.open() && owner.documentElement)),
      hidden: highlights.hiddenElements(owner).map(addressInFrame),
      value: value?.toWellFormed() ?? null,
    }));
  }

  function sendTypedText() {
    const field = typedField;
    typedField = null;
    if (field) send("fill", field, isSecret(field) ? null : (field.value ?? field.innerText));
  }

  const HANDLERS = {
    pointerdown(target, event) {
      if (event.button !== 0 || target === typedField) return;
      sendTypedText();
      tracker.state.routes.clear();
      clickedAt = performance.now();
      const isScrollBar = target.clientWidth > 0 && event.offsetX > target.clientWidth;
      if (isScrollBar || target.closest("select")) return;
      // Typing or choosing follows such a click, and is the step.
      const isField = [target, target.closest("label")?.control].some((element) => element && isTextField(element));
      send(isField ? "focus" : "click", target);
    },
    input(target) {
      if (target.localName === "select") {
        sendTypedText();
        send("select", target, target.selectedOptions[0]?.label ?? "");
      } else if (isTextField(target)) {
        if (target !== typedField) sendTypedText();
        if (isSecret(target)) wasPassword.add(target);
        typedField = target;
      }
    },
    focusout(target) {
      if (target === typedField) sendTypedText();
    },
    keydown(target, event) {
      if (event.key === "Escape") send("escape", target);
      // While an input method composes Chinese text, Enter only confirms the characters.
      if (event.key !== "Enter" || event.isComposing || target.localName === "textarea") return;
      sendTypedText();
      if (isTextField(target)) send("enter", target);
      else if (target.matches(CONTROLS)) send("click", target);
    },
  };

  function onEvent(event) {
    if (!event.isTrusted || picker.isOn || panelElements.isInPanel(event)) return;
    HANDLERS[event.type](event.type === "pointerdown" ? picker.innermostTarget(event) : event.composedPath()[0], event);
  }

  return {
    sendTypedText,
    // Listens in the page and in each frame that it has by now.
    watch() {
      for (const scope of highlights.scopes()) {
        typeObserver.observe(scope, { subtree: true, attributeFilter: ["type"], attributeOldValue: true });
        if (!scope.defaultView || watchedWindows.has(scope)) continue;
        watchedWindows.add(scope);
        for (const type in HANDLERS) scope.defaultView.addEventListener(type, onEvent, true);
      }
    },
    // The crawler opens no windows. This returns, once, the URL of the one that the user's last click asked for.
    takeOpenedWindow() {
      const [url] = tracker.state.routes;
      if (!url || performance.now() - clickedAt > WINDOW_WAIT_MS) return null;
      clickedAt = -Infinity;
      return url;
    },
  };
})();
