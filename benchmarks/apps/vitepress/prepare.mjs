import fs from "node:fs";
import path from "node:path";
const { pages } = JSON.parse(fs.readFileSync("pages.json")),
  F = "```";
const put = (f, s) => {
  fs.mkdirSync(path.dirname(f), { recursive: true });
  fs.writeFileSync(f, s);
};
pages.forEach((p, i) =>
  put(
    `src/${p.path}.md`,
    `# ${p.title}

Kettle heats water for your services. This page explains ${p.path}, and uses \`Kettle<T>\` throughout. See [the next topic](/${pages[(i + 1) % pages.length].path}#options) and [the options](#options).

## Install

::: code-group
${Object.entries(p.tabs)
  .map(([k, v]) => `${F}sh [${k}]\n${v}\n${F}`)
  .join("\n")}
:::

## Use

1. Fill it.
   - Cold water is **best**.
2. Call it:

${F}python:line-numbers {2}
${p.python}
${F}

::: warning
${p.warning}
:::

::: details More
${p.details}
:::

## Options

| Name | Type | Default |
|---|---|---|
${p.table.map((r) => "| " + r.map((c) => "`" + c + "`").join(" | ") + " |").join("\n")}

## 中文说明

水壶会在沸腾后自动断电，请勿干烧。
`,
  ),
);
put("src/index.md", "# Kettle\n\nThe manual of Kettle. Start with [installing](/guide/install).\n");
const sidebar = ["guide", "api", "ops"].map((s) => ({
  text: s,
  collapsed: true,
  items: pages.filter((p) => p.path.startsWith(s)).map((p) => ({ text: p.title, link: "/" + p.path })),
}));
put(
  "src/.vitepress/config.mjs",
  "export default " +
    JSON.stringify({
      title: "Kettle",
      themeConfig: {
        sidebar,
        search: { provider: "local" },
        nav: [
          {
            text: "Reference",
            items: [
              { text: "Client", link: "/api/client" },
              { text: "Errors", link: "/api/errors" },
            ],
          },
        ],
      },
    }),
);
