import Link from "next/link";
import s from "../shop.module.css";
import { Menu } from "../components/client";
export const metadata = { title: "拾叶茶铺" };
export default function L({ children }) {
  return (
    <html lang="zh-CN">
      <body style={{ margin: 0, fontFamily: "sans-serif" }}>
        <header className={s.bar}>
          <Link href="/">拾叶茶铺</Link>
          <Link href="/products">全部商品</Link>
          <Menu />
        </header>
        <main className={s.wrap}>{children}</main>
        <footer className={s.bar}>© 2026 拾叶茶铺</footer>
      </body>
    </html>
  );
}
