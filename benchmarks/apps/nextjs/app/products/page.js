import Link from "next/link";
import Image from "next/image";
import s from "../../shop.module.css";
import t from "../../products.json";
export default async function P({ searchParams }) {
  const n = +((await searchParams).page || 1),
    last = Math.ceil(t.products.length / t.per_page);
  return (
    <>
      <h1>全部商品</h1>
      <div className={s.grid}>
        {t.products.slice((n - 1) * t.per_page, n * t.per_page).map((p) => (
          <div className={s.card} key={p.id}>
            <Link href={`/product/${p.id}`}>
              <Image src={p.images[0]} alt={p.name} width={240} height={180} />
              <h3 className={s.name}>{p.name}</h3>
            </Link>
            <div>
              {p.was && <del className={s.was}>¥{p.was}</del>}
              <span className={s.price}>¥{p.price.toLocaleString("en-US", { minimumFractionDigits: 2 })}</span>
            </div>
            <span className={s.sold}>已售{p.sold}件</span>
          </div>
        ))}
      </div>
      <nav className={s.pager}>
        {Array.from({ length: last }, (_, i) => (
          <Link key={i} href={`/products?page=${i + 1}`}>
            {i + 1}
          </Link>
        ))}
        {n < last && <Link href={`/products?page=${n + 1}`}>下一页</Link>}
      </nav>
    </>
  );
}
