// Removes cookie banners from the page, without accepting or rejecting anything.
(() => {
  const BANNER_NAME = /cookie|consent|gdpr|onetrust|didomi|usercentrics|cookiebot|sp_message|qc-cmp|truste|cmplz|iubenda/i;
  const BANNER_TEXT = /cookie/i;
  const BUTTON_TEXT = /accept|agree|allow|got it|\bok\b|reject|understand|akzeptieren|accepter|aceptar|同意|接受|知道了|允许/i;
  const isOverlay = (element) => /fixed|sticky/.test(getComputedStyle(element).position) || element.matches("dialog");
  const isBanner = (element) => {
    const text = element.textContent;
    if (element.matches("html, body, main") || element.querySelector("main, article") || text.length > 20000) return false;
    const hasBannerName = BANNER_NAME.test(`${element.getAttribute("id")} ${element.getAttribute("class")}`);
    if (hasBannerName) return isOverlay(element) || [...(element.shadowRoot ?? element).children].some(isOverlay);
    const buttons = () => [...element.querySelectorAll("button, a, [role=button]")];
    return text.length < 1500 && BANNER_TEXT.test(text) && isOverlay(element) && buttons().some((button) => BUTTON_TEXT.test(button.textContent));
  };
  const banners = [...document.querySelectorAll("body > *, body > * > *, body > * > * > *, body > * > * > * > *")].filter(isBanner);
  for (const banner of banners) banner.remove();
  if (!banners.length) return;
  // A banner often turns scrolling off while it is shown.
  for (const page of [document.documentElement, document.body])
    if (getComputedStyle(page).overflowY === "hidden") page.style.setProperty("overflow", "visible", "important");
})();
