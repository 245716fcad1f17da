// Removes cookie banners, without answering them.
(() => {
  const NAMED = /cookie|consent|gdpr|onetrust|didomi|usercentrics|cookiebot|sp_message|qc-cmp|truste|cmplz|iubenda/i;
  const SAYS = /cookie/i;
  const ANSWER = /accept|agree|allow|got it|\bok\b|reject|understand|akzeptieren|accepter|aceptar|同意|接受|知道了|允许/i;
  const floats = (element) => /fixed|sticky/.test(getComputedStyle(element).position) || element.matches("dialog");
  const isBanner = (element) => {
    const text = element.textContent;
    if (element.matches("html, body, main") || element.querySelector("main, article") || text.length > 20000) return false;
    const isNamed = NAMED.test(`${element.getAttribute("id")} ${element.getAttribute("class")}`);
    if (isNamed) return floats(element) || [...(element.shadowRoot ?? element).children].some(floats);
    const buttons = () => [...element.querySelectorAll("button, a, [role=button]")];
    return text.length < 1500 && SAYS.test(text) && floats(element) && buttons().some((button) => ANSWER.test(button.textContent));
  };
  const banners = [...document.querySelectorAll("body > *, body > * > *, body > * > * > *, body > * > * > * > *")].filter(isBanner);
  for (const banner of banners) banner.remove();
  for (const page of banners.length ? [document.documentElement, document.body] : [])
    if (getComputedStyle(page).overflowY === "hidden") page.style.setProperty("overflow", "visible", "important");
})();
