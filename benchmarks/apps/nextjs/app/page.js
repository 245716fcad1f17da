import Link from "next/link";
export default function P() {
  return (
    <>
      <h1>欢迎</h1>
      <Link href="/products">去逛逛</Link>
    </>
  );
}
