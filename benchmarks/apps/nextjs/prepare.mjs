import fs from "node:fs";
import sharp from "sharp";
const { products } = JSON.parse(fs.readFileSync("products.json"));
fs.mkdirSync("public/img", { recursive: true });
for (const p of products)
  for (const [k, src] of p.images.entries())
    if (!fs.existsSync("public" + src))
      await sharp(
        Buffer.from(
          `<svg xmlns="http://www.w3.org/2000/svg" width="1000" height="750"><rect width="1000" height="750" fill="hsl(${(p.id * 47 + k * 70) % 360},50%,55%)"/><text x="200" y="420" font-size="160" fill="#fff">${p.id}-${k}</text></svg>`,
        ),
      )
        .png()
        .toFile("public" + src);
