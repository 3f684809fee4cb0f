
const byId = (id) => document.getElementById(id);
const { summary, notes, tasks } = JSON.parse(byId("data").textContent);
byId("data").remove();
const pageSize = 100;
const isLarge = tasks.length > 20000;
const view = { text: "", status: "", column: null, direction: 1, limit: pageSize, open: new Set(), matches: tasks };

// element builds nodes only from nodes and text, so no task's words become markup.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter((child) => child || child === 0));
  return node;
}

const numberFormat = new Intl.NumberFormat("en");
const count = (n) => numberFormat.format(n);
const dollars = (n) => (n ? `$${n.toFixed(n < 1 ? 4 : 2)}` : "");

function duration(ms) {
  if (ms < 1000) return `${ms} ms`;
  if (ms < 59950) return `${+(ms / 1000).toFixed(1)} s`;
  const s = Math.round(ms / 1000);
  if (s < 3600) return `${Math.floor(s / 60)} min${s % 60 ? ` ${s % 60} s` : ""}`;
  const min = Math.round(s / 60);
  return `${Math.floor(min / 60)} h${min % 60 ? ` ${min % 60} min` : ""}`;
}

function tone(status) {
  return ["completed", "error", "failed", "unverified", "blocked", "interrupted", "waiting", "unattempted"].includes(status) ? status : "limit";
}

function toned(node, status) {
  node.style.setProperty("--tone", `var(--${tone(status)})`);
  return node;
}

const badge = (status, label = status) => toned(element("span", { className: "status" }, label), status);
const outcome = (task) => task.error || task.message || "";

const columns = [
  { title: "Task", width: "20%", key: (task) => task.id },
  { title: "Status", width: "9.5em", key: (task) => task.status, show: badge },
  { title: "Steps", width: "5em", key: (task) => task.steps, show: count, numeric: true },
  { title: "Time", width: "7.5em", key: (task) => task.duration, show: duration, numeric: true },
  { title: "Tokens", width: "6.5em", key: (task) => task.tokens, show: count, numeric: true },
  summary.usage.cost_usd && { title: "Cost", width: "6.5em", key: (task) => task.cost ?? 0, show: dollars, numeric: true },
  { title: "Answer or error", key: outcome, show: (text) => text.slice(0, 300) },
].filter(Boolean);

const ran = tasks.filter((task) => task.status !== "unattempted");
const timeline = new Timeline(byId("timeline"), ran);

function modelFigure({ model, completed, usage }) {
  const spent = usage.cost_usd ? dollars(usage.cost_usd) : `${count(usage.total_tokens)} tokens`;
  return [model, `${count(completed)} completed, ${spent}`];
}

function showTotals() {
  const { total, counts, usage } = summary;
  const completed = counts.completed ?? 0;
  const times = Float64Array.from(ran, (task) => task.duration).sort();
  const figures = [
    ["Completed", `${count(completed)} of ${count(total)}`],
    ["Not completed", count(total - completed)],
    ["Running time", duration(summary.durationMs)],
    times.length && ["Median task", duration(times[times.length >> 1])],
    ["Tokens", count(usage.total_tokens)],
    usage.cost_usd && ["Cost", dollars(usage.cost_usd)],
    ...(summary.models?.length > 1 ? summary.models.map(modelFigure) : []),
  ].filter(Boolean);
  byId("totals").append(...figures.map(([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value))));
  byId("notes").append(...notes.map((note) => element("li", {}, note)));
  const began = ran.reduce((first, task) => Math.min(first, task.start ?? Infinity), Infinity);
  if (began < Infinity) byId("when").textContent = `Started ${new Date(began).toLocaleString()}`;

  const shares = Object.entries({ completed, ...counts, unattempted: summary.unattempted }).filter(([, n]) => n);
  for (const [status, n] of shares) {
    const share = toned(element("span", { title: `${status}: ${count(n)}` }), status);
    share.style.flexGrow = n;
    byId("shares").append(share);
  }
  for (const [status, n] of [["", total], ...shares]) {
    const label = `${status || "all"} ${count(n)}`;
    byId("statuses").append(element("button", { value: status, onclick: () => change({ status }) }, status ? badge(status, label) : label));
  }
  for (const { error, count: n } of summary.errors ?? []) {
    const onclick = () => change({ status: "", text: error });
    byId("errors").append(element("button", { onclick, title: error }, element("b", {}, `${count(n)} ×`), error));
  }
}

function showHead() {
  for (const column of columns) {
    const onclick = () => change({ column, direction: view.column === column ? -view.direction : 1 });
    column.cell = element("th", { scope: "col", className: column.numeric ? "number" : "", onclick }, element("button", {}, column.title));
    column.cell.style.width = column.width ?? "";
    byId("head").append(column.cell);
  }
}

// sorted returns all the tasks in a column's order, which is worked out once.
function sorted(column) {
  if (!column) return tasks;
  const { key, numeric } = column;
  const plainly = (a, b) => (a < b ? -1 : a > b ? 1 : 0);
  // A collator puts task-9 before task-10, but takes seconds over many long answers.
  const compare = numeric || (key === outcome && isLarge) ? plainly : new Intl.Collator(undefined, { numeric: true }).compare;
  return (column.order ??= [...tasks].sort((a, b) => compare(key(a), key(b))));
}

// matcher returns the test for the filter's text. A common error has … where its tasks differ.
function matcher(text) {
  const patterns = text.trim().split("…").filter(Boolean).map((part) => new RegExp(part.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i"));
  const fields = ["id", "status", "task", "message", "error", "meta"];
  return (task) => patterns.every((pattern) => fields.some((field) => pattern.test(task[field] ?? "")));
}

// change filters and sorts all the tasks, and shows the first page of them.
function change(changes) {
  Object.assign(view, { limit: pageSize }, changes);
  if (!changes.column) {
    const matches = matcher(view.text);
    for (const task of tasks) task.shown = (!view.status || task.status === view.status) && matches(task);
    drawTimeline();
  }
  view.matches = sorted(view.column).filter((task) => task.shown);
  if (view.direction < 0) view.matches.reverse();
  byId("filter").value = view.text;
  for (const button of byId("statuses").children) button.ariaPressed = button.value === view.status;
  for (const column of columns) column.cell.ariaSort = column !== view.column ? null : view.direction > 0 ? "ascending" : "descending";
  showRows();
}

function drawTimeline() {
  if (ran.length) timeline.draw();
}

function showRows() {
  const shown = view.matches.slice(0, view.limit);
  byId("rows").replaceChildren(...shown.flatMap((task) => (view.open.has(task) ? [row(task), detail(task)] : [row(task)])));
  byId("count").textContent = `${count(shown.length)} of ${count(view.matches.length)} tasks`;
  byId("more").hidden = shown.length === view.matches.length;
}

function row(task) {
  const cells = columns.map(({ key, show = String, numeric }) =>
    element("td", { className: numeric ? "number" : "" }, numeric && task.status === "unattempted" ? "" : show(key(task))));
  const node = element("tr", { className: "task", tabIndex: 0, ariaExpanded: view.open.has(task) }, ...cells);
  node.onclick = () => {
    if (view.open.delete(task)) node.nextSibling.remove();
    else node.after(detail(task)), view.open.add(task);
    node.ariaExpanded = view.open.has(task);
  };
  node.onkeydown = (event) => event.key === "Enter" && node.click();
  return node;
}

function detail(task) {
  const cell = element("td", { colSpan: columns.length });
  const part = (title, text) => text && cell.append(element("h3", {}, title), element("pre", {}, text));
  part(`Task ${task.id}`, task.task);
  if (task.entries) cell.append(element("h3", {}, task.attempts > 1 ? `Steps, in ${task.attempts} attempts` : "Steps"), ...task.entries.map(step));
  part("Error", task.error);
  if (task.message !== task.entries?.at(-1).text) part(task.status === "completed" ? "Answer" : "Last words", task.message);
  part("Output", task.output);
  part("Changed", task.changed);
  if (task.diff) cell.append(element("h3", {}, "Diff"), element("pre", { className: "diff" }, ...task.diff.split(/^/m).map(diffLine)));
  part("Patch", task.patch);
  part("Meta", task.meta);
  if (task.status === "unattempted") part("Steps", "This task was not started.");
  else if (!task.task) part("Steps", "The journal that has them was not beside the results file.");
  else if (!task.entries && task.steps) part("Steps", `This page has no room for them. To see them: autoclaw show RESULTS ${task.id}`);
  return element("tr", { className: "detail" }, cell);
}

function diffLine(line) {
  const kind = /^(diff |--- |\+\+\+ |@@ )/.test(line) ? "heading" : { "+": "added", "-": "removed" }[line[0]];
  return element("span", { className: kind ?? "" }, line);
}

function step({ step: number, kind, tool, text, result, failed }) {
  return element("div", { className: failed ? "step failed" : "step" },
    element("span", { className: "quiet" }, number),
    element("b", {}, tool ?? (kind === "says" ? "model" : "autoclaw")),
    element("pre", {}, tool ? readable(text) : text),
    result && element("pre", { className: "result" }, result));
}

// readable shows a call's one argument, such as a command, without the JSON around it.
function readable(args) {
  try {
    const values = Object.values(JSON.parse(args));
    return values.length === 1 && typeof values[0] === "string" ? values[0] : args;
  } catch {
    return args;
  }
}

function connectTimeline() {
  const canvas = byId("timeline");
  const tip = byId("tip");
  byId("timeline-card").hidden = !ran.length;
  canvas.onmouseleave = () => (tip.hidden = true);
  canvas.onmousemove = ({ offsetX, offsetY }) => {
    const task = timeline.taskAt(offsetX, offsetY);
    tip.hidden = !task;
    canvas.style.cursor = task ? "pointer" : "";
    if (!task) return;
    tip.textContent = `${task.id} · ${task.status} · ${duration(task.duration)}`;
    tip.style.left = `${canvas.offsetLeft + Math.min(offsetX + 12, canvas.clientWidth - tip.offsetWidth)}px`;
    tip.style.top = `${canvas.offsetTop + offsetY + 16}px`;
  };
  canvas.onclick = ({ offsetX, offsetY }) => {
    const task = timeline.taskAt(offsetX, offsetY);
    if (task) change({ text: task.id, status: "", open: new Set([task]) });
  };
  addEventListener("resize", drawTimeline);
  matchMedia("(prefers-color-scheme: dark)").onchange = drawTimeline;
}

showTotals();
showHead();
connectTimeline();
byId("filter").oninput = ({ target }) => {
  clearTimeout(view.typing);
  if (isLarge) view.typing = setTimeout(() => change({ text: target.value }), 250);
  else change({ text: target.value });
};
byId("more").onclick = () => {
  view.limit += 5 * pageSize;
  showRows();
};
change({});
