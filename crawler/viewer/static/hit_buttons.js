// The buttons for the previous and the next search hit of a snapshot. hits_in_page.js shows the hit in the frame.
(() => {
  const nav = document.querySelector('.hits');
  const snapshot = document.querySelector('iframe').contentWindow;
  const buttons = [...nav.querySelectorAll('button')];
  let position = -1;
  let count = 0;

  addEventListener('message', ({ source, data }) => {
    if (source !== snapshot || !Number.isInteger(data?.hitCount)) return;
    [position, count] = [data.hitPosition, data.hitCount];
    const label = position < 0 ? `${count} hit${count === 1 ? '' : 's'}` : `Hit ${position + 1} of ${count}`;
    nav.querySelector('output').textContent = count ? label : nav.dataset.none;
    for (const button of buttons) button.hidden = !count && !button.dataset.otherPart;
    nav.hidden = false;
  });

  for (const button of buttons) {
    button.onclick = () => {
      const next = position + Number(button.value);
      if (next >= 0 && next < count) go(next);
      else if (button.dataset.otherPart) location.href = button.dataset.otherPart;
      else go(next < 0 ? count - 1 : 0);
    };
  }

  function go(next) {
    // The answer comes later, and a quick second click must not start from the old position.
    position = next;
    snapshot.postMessage({ goToHit: next }, '*');
  }

  // The snapshot may have loaded before this script.
  snapshot.postMessage({ reportHits: true }, '*');
})();
