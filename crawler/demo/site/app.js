const CATEGORIES = { green: "绿茶 Green", oolong: "乌龙 Oolong", black: "红茶 Black" };
const api = (path) => fetch(`/api/${path}`).then((response) => response.json());
const main = document.querySelector("main");
const [, kind, name] = location.pathname.split("/");
const links = Object.entries(CATEGORIES).map(([slug, title]) => `<a class="category" href="/category/${slug}">${title}</a>`);
document.querySelector("nav").innerHTML = `<a href="/">Tea shop</a>${links.join("")}`;

if (kind === "category") {
  const page = Number(new URLSearchParams(location.search).get("page") ?? 1);
  const { products, more } = await api(`category/${name}?page=${page}`);
  const cards = products.map((tea) => `<li><img src="/photo/${tea.id}" alt=""><a href="/product/${tea.id}">${tea.name}</a></li>`);
  document.title = `${CATEGORIES[name]}, page ${page}`;
  main.innerHTML = `<h1>${CATEGORIES[name]}</h1><ul class="products">${cards.join("")}</ul>
    ${more ? `<a class="next" href="?page=${page + 1}">下一页 Next</a>` : ""}`;
} else if (kind === "product") {
  const tea = await api(`product/${name}`);
  document.title = tea.name;
  main.innerHTML = `<article><img class="photo" src="/photo/${tea.id}" alt=""><div><h1>${tea.name}</h1>
    <table class="specs"><tr><th>重量</th><td>${tea.grams} g</td></tr></table><div id="offer"></div></div></article>`;
  // Some prices appear after a delay, as they do on real sites.
  setTimeout(() => {
    document.querySelector("#offer").innerHTML = `<p class="price">¥${tea.price.toLocaleString("en", { minimumFractionDigits: 2 })}</p>
      <ul class="reviews">${tea.reviews.map((text) => `<li>${text}</li>`).join("")}</ul>`;
  }, tea.id % 5 ? 0 : 800);
} else {
  main.innerHTML = "<h1>Tea shop</h1><p>Every page here is made by JavaScript. Pick a kind of tea above.</p>";
}
