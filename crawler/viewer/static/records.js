// The records screens work without this script. It remembers ticks from page to page, and expands long values.

function rememberSelection(form) {
  const storageKey = `picks ${form.elements.rule.value}`;
  const picks = new Set(JSON.parse(sessionStorage.getItem(storageKey) ?? '[]'));
  const boxes = [...document.querySelectorAll('input[name=pick]')];
  const [clear, compare] = form.querySelectorAll('button');
  const update = () => {
    for (const box of boxes) box.checked = picks.has(box.value);
    compare.textContent = picks.size ? `Compare ${picks.size} ticked` : 'Compare ticked';
    clear.hidden = compare.disabled = !picks.size;
    sessionStorage.setItem(storageKey, JSON.stringify([...picks]));
  };
  for (const box of boxes) {
    box.onchange = () => {
      if (box.checked) picks.add(box.value);
      else picks.delete(box.value);
      update();
    };
  }
  clear.onclick = () => {
    picks.clear();
    update();
  };
  form.onformdata = ({ formData }) => {
    formData.delete('pick');
    for (const pick of picks) formData.append('pick', pick);
  };
  update();
}

// A value that is cut off gets a button. Whether it is cut off depends on the width of its column.
function offerToExpand(entries) {
  const cutOff = entries.map(entry => entry.target).filter(value => value.scrollHeight > value.clientHeight + 1);
  for (const value of cutOff) {
    if (value.nextElementSibling) continue;
    const button = Object.assign(document.createElement('button'), { type: 'button', className: 'expand' });
    const show = isExpanded => {
      value.classList.toggle('expanded', isExpanded);
      button.textContent = isExpanded ? 'less' : 'more';
      button.ariaExpanded = isExpanded;
    };
    button.onclick = () => show(!value.classList.contains('expanded'));
    show(false);
    value.after(button);
  }
}

// Filtering or sorting loads a new page, on which the column that was used should still be in view.
function keepColumnsInView(table) {
  const storageKey = `scroll ${document.forms.filters.elements.rule.value}`;
  const box = table.parentElement;
  box.scrollLeft = location.search ? sessionStorage.getItem(storageKey) : 0;
  box.onscroll = () => sessionStorage.setItem(storageKey, box.scrollLeft);
}

document.querySelectorAll('.record-table').forEach(keepColumnsInView);
document.querySelectorAll('#picks').forEach(rememberSelection);
document.querySelectorAll('.crawl-choice select').forEach(select => (select.onchange = () => select.form.submit()));
const observer = new ResizeObserver(entries => requestAnimationFrame(() => offerToExpand(entries)));
document.querySelectorAll('.clamped').forEach(value => observer.observe(value));
