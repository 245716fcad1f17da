// The content of each of the panel's tabs, made from the data that Python sends.
globalThis.views = (() => {
  const { make, button, copyable, plural, ask } = panelElements;
  const muted = (text) => make("p", { className: "muted" }, text);
  const heading = (text, count, className = "") => make("h2", { className }, text, make("span", { className: "count" }, count));

  function fieldRow(field) {
    const row = make("div", { className: "field" },
      make("div", { className: "head" }, make("b", {}, field.name), make("span", { className: "count" }, field.source ?? plural(field.count, "match", "es"))),
      field.value !== null && make("div", { className: "value" }, field.value),
      field.lost && make("div", { className: "problem" }, field.lost),
      field.near.map(({ css, count, text }) => make("div", { className: "suggestion" }, "try ", copyable(css), ` ${count}× ${text}`)),
    );
    row.style.setProperty("--colour", field.colour);
    row.onmouseenter = () => panel.focusGroup(field.group);
    row.onmouseleave = () => panel.focusGroup(null);
    row.firstChild.onclick = () => field.group.elements[0]?.scrollIntoView({ block: "center", behavior: "smooth" });
    return row;
  }

  function ruleSection(rule) {
    const { detail } = rule;
    const detailPart = detail && [make("h3", {}, "detail"), detail.why && muted(detail.why), detail.fields.map(fieldRow)];
    if (rule.applies) return make("section", {}, heading(rule.name, plural(rule.records, "record")), rule.fields.map(fieldRow), detailPart);
    if (detail?.fields.length) return make("section", {}, heading(rule.name, "the page of one item"), detailPart);
    return make("section", { className: "inactive" }, heading(rule.name, "does not apply"), muted(rule.why));
  }

  function rules(data) {
    if (data.stepping.isRunning) return muted("The config's steps are running. The Steps tab can pause them.");
    if (!data.rules.length) return muted("No rules yet. Pick an element to get a field.");
    const isActive = (rule) => rule.applies || Boolean(rule.detail?.fields.length);
    return data.rules.toSorted((a, b) => isActive(b) - isActive(a)).map(ruleSection);
  }

  function links(data) {
    if (!data.links.length) return muted("The page has no links.");
    const byReason = Map.groupBy(data.links, (link) => link.reason ?? "");
    return [...byReason].sort().map(([reason, group]) =>
      make("section", {},
        reason ? heading(`Not followed: ${reason}`, group.length, "not-followed") : heading("Followed", group.length, "followed"),
        group.slice(0, 200).map((link) => make("div", { className: "link" }, link.text, make("span", { className: "muted" }, link.url))),
      ));
  }

  function configuredStep(step, isNext, position) {
    const row = make("div", { className: isNext ? "step next" : "step" },
      make("span", { className: "value" }, step.isDetail && "detail: ", step.text), isNext && make("span", { className: "count" }, position));
    row.style.marginLeft = `${step.depth * 16}px`;
    return row;
  }

  function recordedStep(step) {
    return make("div", { className: step.isDetail ? "step recorded in-detail" : "step recorded" },
      make("span", { className: "value" }, step.text),
      step.other && button(step.other, "Change between doing this once and repeating it", () => ask("toggle_step", { id: step.id })),
      button("✕", "Remove this step", () => ask("remove_step", { id: step.id })));
  }

  function steps({ stepping, recording, opened, isLive }) {
    const configured = stepping.steps;
    if (!isLive) return [configured.map((step) => configuredStep(step)), muted("Steps can be run and recorded only on the live site.")];
    function toggleRecording() {
      recorder.sendTypedText();
      panel.endPicking();
      ask("record", { isOn: !recording.isOn });
    }
    // The picker would swallow the crawler's clicks.
    function goOn(mode) {
      panel.endPicking();
      ask(mode);
    }
    return [
      heading("In the config", stepping.status),
      configured.map((step, index) => configuredStep(step, index === stepping.next, stepping.position)),
      configured.length ? make("div", { className: "buttons" },
        button("Restart", "Load the page again, and wait before the first step", () => goOn("restart")),
        button("Step", "Do the next step", () => goOn("step")),
        stepping.isRunning ? button("Pause", "Wait before the next step", () => ask("pause")) : button("Run all", "Do the remaining steps", () => goOn("run")),
      ) : muted("No steps apply to this page."),
      // A crawl queues such a page and stays on the list, so nothing else shows that the click has worked.
      opened.length > 0 && make("p", { className: "muted opened" }, `${plural(opened.length, "page")} opened. The last is ${opened.at(-1)}`),
      heading("Recorded", recording.steps.length ? recording.destination : ""),
      recording.steps.map(recordedStep),
      recording.isOn && muted("Use the page: type, choose, click a tab, go to the next page, open a row."),
      make("div", { className: "buttons" },
        button(recording.isOn ? "Stop" : "Record", "Turn what you do in the page into steps", toggleRecording, recording.isOn ? "recording" : ""),
        recording.steps.length > 0 && button("Save steps", "Add these steps to the file", () => (recorder.sendTypedText(), ask("save_steps")), "primary"),
      ),
    ];
  }

  function json({ responses }) {
    if (!responses.length) return muted("The page has loaded no JSON.");
    return responses.map(({ method, url, pattern, values }) =>
      make("section", {},
        heading(url.slice(0, 200), method),
        values.map(({ path, example, count }) => {
          const parts = [make("b", {}, path), count > 1 && make("span", { className: "count" }, ` ${count}×`), make("span", { className: "value" }, example)];
          return button(parts, "Make a field of this value", () => ask("pick_json", { pattern, path }), "json");
        }),
      ));
  }

  const records = (data) => make("pre", {}, JSON.stringify(data.records, null, 1));

  return { rules, steps, json, links, records };
})();
