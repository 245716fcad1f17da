import t from "../../../../products.json";
export async function GET(_, { params }) {
  const { id } = await params;
  return Response.json({ stock: t.products.find((p) => p.id == id).stock });
}
