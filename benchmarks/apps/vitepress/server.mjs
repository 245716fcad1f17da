// Serves the built site as a plain static host would.
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { unescape } from "node:querystring";

const TYPES = { ".html": "text/html; charset=utf-8", ".js": "text/javascript", ".css": "text/css", ".json": "application/json", ".woff2": "font/woff2" };

http
  .createServer((request, response) => {
    const { pathname } = new URL(request.url, "http://127.0.0.1");
    const file = path.join("src/.vitepress/dist", path.normalize(unescape(pathname)).replace(/\/$/, "/index.html"));
    if (!fs.existsSync(file) || !fs.statSync(file).isFile()) return response.writeHead(404).end("not found");
    response.writeHead(200, { "content-type": TYPES[path.extname(file)] ?? "application/octet-stream" });
    fs.createReadStream(file).pipe(response);
  })
  .listen(+process.argv[2], "127.0.0.1");
