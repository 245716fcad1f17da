"use client";
import { useEffect, useState } from "react";
import Image from "next/image";
import Link from "next/link";
import { Swiper, SwiperSlide } from "swiper/react";
import { Autoplay, Navigation, Pagination } from "swiper/modules";
import "swiper/css";
import "swiper/css/navigation";
import "swiper/css/pagination";
import s from "../shop.module.css";
export function Menu() {
  const [o, set] = useState(false);
  return (
    <div>
      <button onClick={() => set(!o)}>更多</button>
      {o && (
        <div className={s.menu}>
          <Link href="/products?page=2">第二页</Link>
        </div>
      )}
    </div>
  );
}
export function Gallery({ images }) {
  return (
    <Swiper
      style={{ width: 480 }}
      loop
      autoplay={typeof location != "undefined" && location.search.includes("still") ? false : { delay: 3000 }}
      navigation
      pagination
      modules={[Autoplay, Navigation, Pagination]}
    >
      {images.map((i) => (
        <SwiperSlide key={i}>
          <Image src={i} alt="" width={480} height={360} />
        </SwiperSlide>
      ))}
    </Swiper>
  );
}
export function Stock({ id }) {
  const [n, set] = useState(null);
  useEffect(() => {
    fetch("/api/stock/" + id)
      .then((r) => r.json())
      .then((d) => set(d.stock));
  }, [id]);
  return <p className={s.stock}>库存：{n ?? "--"}</p>;
}
export function Tabs({ desc, specs }) {
  const [i, set] = useState(0);
  return (
    <div className={s.tabs}>
      <div role="tablist">
        {["商品介绍", "规格参数"].map((n, k) => (
          <button role="tab" aria-selected={i == k} key={n} onClick={() => set(k)}>
            {n}
          </button>
        ))}
      </div>
      <div role="tabpanel">
        {i == 0 ? (
          <p>{desc}</p>
        ) : (
          <table>
            <tbody>
              {Object.entries(specs).map(([k, v]) => (
                <tr key={k}>
                  <th>{k}</th>
                  <td>{v}</td>
                </tr>
              ))}
            </tbody>
          </table>
        )}
      </div>
    </div>
  );
}
