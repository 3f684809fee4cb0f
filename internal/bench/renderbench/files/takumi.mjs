// Renders one file for each row with Takumi, as `autoclaw render --data` does.
// Usage: takumi.mjs TEMPLATE ROWS EXTENSION still|animated|pdf [FONT...]
import { readFileSync, writeFileSync } from "node:fs";

const [templatePath, rowsPath, extension, kind, ...fontPaths] = process.argv.slice(2);
const template = readFileSync(templatePath, "utf8");
const rows = readFileSync(rowsPath, "utf8").trim().split("\n").map((line) => JSON.parse(line));
const fill = (text, row) => text.replace(/\{\{(\w+)\}\}/g, (_, column) => row[column]);
const render = await (kind === "pdf" ? pdfRenderer() : imageRenderer());
for (const row of rows) {
  writeFileSync(`${row.n}.${extension}`, await render(row));
}

// The template is parsed once, each font registered once, and each picture read once and left to Takumi's cache.
async function imageRenderer() {
  const { Renderer } = await import("@takumi-rs/core");
  const { fromHtml } = await import("@takumi-rs/helpers/html");
  const renderer = new Renderer();
  const fontFamilies = ["Geist"]; // built in
  for (const path of fontPaths) fontFamilies.push((await renderer.registerFont(readFileSync(path)))[0].name);
  const { node: parsed, css } = fromHtml(template);
  const tree = JSON.stringify(parsed);
  const sources = [...new Set([...template.matchAll(/<img src="([^"]+)"/g)].map((match) => match[1]))];
  const pictures = new Map();
  const picture = (src) => {
    if (!pictures.has(src)) pictures.set(src, { src, data: readFileSync(new URL(src, import.meta.url)) });
    return pictures.get(src);
  };
  return (row) => {
    const node = JSON.parse(fill(tree, row));
    const images = sources.map((source) => picture(fill(source, row)));
    const options = { width: 1200, height: 630, css, format: extension, images, fontFamilies };
    if (kind === "still") return renderer.render(node, options);
    return renderer.renderAnimation({ ...options, fps: 30, scenes: [{ node, durationMs: 1000 }] });
  };
}

async function pdfRenderer() {
  const { render } = await import("takumi-pdf");
  const fonts = fontPaths.map((path) => readFileSync(path));
  const footer = readFileSync(new URL("footer.html", import.meta.url), "utf8");
  return (row) => render(fill(template, row), { size: "a4", margin: 48, footer, fonts });
}
