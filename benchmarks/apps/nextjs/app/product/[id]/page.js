import { Suspense } from "react";
import { notFound } from "next/navigation";
import s from "../../../shop.module.css";
import t from "../../../products.json";
import { Gallery, Stock, Tabs } from "../../../components/client";
export const dynamic = "force-dynamic";
const find = async (params) => {
  const { id } = await params;
  return t.products.find((p) => p.id == id) || notFound();
};
export async function generateMetadata({ params }) {
  return { title: (await find(params)).name + " - 拾叶茶铺" };
}
async function Reviews({ p }) {
  await new Promise((r) => setTimeout(r, 400));
  return (
    <section>
      <h2>评价</h2>
      {p.reviews.map((r) => (
        <div className={s.review} key={r.who}>
          <b>{r.who}</b>
          <p>{r.text}</p>
        </div>
      ))}
    </section>
  );
}
export default async function P({ params }) {
  const p = await find(params);
  return (
    <>
      <script
        type="application/ld+json"
        dangerouslySetInnerHTML={{
          __html: JSON.stringify({
            "@context": "https://schema.org",
            "@type": "Product",
            name: p.name,
            sku: p.sku,
            image: p.images,
            brand: { "@type": "Brand", name: p.brand },
            offers: { "@type": "Offer", price: p.price, priceCurrency: "CNY" },
          }),
        }}
      />
      <div className={s.cols}>
        <Gallery images={p.images} />
        <div>
          <h1>{p.name}</h1>
          {p.was && <del className={s.was}>¥{p.was}</del>}
          <span className={s.price}>¥{p.price.toLocaleString("en-US", { minimumFractionDigits: 2 })}</span>
          <Stock id={p.id} />
        </div>
      </div>
      <Tabs desc={p.desc} specs={p.specs} />
      <Suspense fallback={<p>加载中…</p>}>
        <Reviews p={p} />
      </Suspense>
    </>
  );
}
