// Renders one file for each row with Takumi, as `autoclaw render --data` does.
// Usage: takumi.mjs TEMPLATE ROWS EXTENSION still|animated|pdf [FONT...]
import { readFileSync, writeFileSync } from "node:fs";

const [templatePath, rowsPath, extension, kind, ...fontPaths] = process.argv.slice(2);
const template = readFileSync(templatePath, "utf8");
const rows = readFileSync(rowsPath, "utf8").trim().split("\n").map((line) => JSON.parse(line));
const render = await (kind === "pdf" ? pdfRenderer() : imageRenderer());
for (const row of rows) {
  const html = template.replace(/\{\{(\w+)\}\}/g, (_, column) => row[column]);
  writeFileSync(`${row.n}.${extension}`, await render(html));
}

async function imageRenderer() {
  const { Renderer } = await import("@takumi-rs/core");
  const { fromHtml } = await import("@takumi-rs/helpers/html");
  const renderer = new Renderer();
  return (html) => {
    const { node, css } = fromHtml(html);
    const options = { width: 1200, height: 630, css, format: extension };
    if (kind === "still") return renderer.render(node, options);
    return renderer.renderAnimation({ ...options, fps: 30, scenes: [{ node, durationMs: 1000 }] });
  };
}

async function pdfRenderer() {
  const { render } = await import("takumi-pdf");
  const fonts = fontPaths.map((path) => readFileSync(path));
  const footer = readFileSync(new URL("footer.html", import.meta.url), "utf8");
  return (html) => render(html, { size: "a4", margin: 48, footer, fonts });
}
