
// Timeline draws a bar for each task on a canvas, which stays quick with any number of them.
class Timeline {
  static longestPause = 60000;
  static axisHeight = 22;

  constructor(canvas, tasks) {
    this.canvas = canvas;
    this.lanes = [];
    this.pauses = [];
    this.length = 1;
    this.place(tasks);
  }

  // place gives each task the first free lane. A long pause, as before a resume, is cut
  // out, and tasks with no start time follow one another.
  place(tasks) {
    const ordered = [...tasks].sort((a, b) => (a.start ?? Infinity) - (b.start ?? Infinity) || 0);
    let origin = ordered[0]?.start ?? 0;
    let reached = 0;
    const ends = [];
    for (const task of ordered) {
      let from = task.start ? task.start - origin : reached;
      if (from - reached > Timeline.longestPause) {
        origin += from - reached;
        this.pauses.push((from = reached));
      }
      // Times are rounded to milliseconds, so neighbours can seem to overlap by one.
      let lane = 0;
      while (lane < ends.length && ends[lane] > from + 1) lane++;
      ends[lane] = from + task.duration;
      (this.lanes[lane] ??= []).push({ task, from, to: ends[lane] });
      reached = Math.max(reached, from + task.duration);
    }
    this.length = Math.max(reached, 1);
  }

  // draw fades the tasks that are not shown.
  draw() {
    const { canvas, lanes } = this;
    const width = canvas.clientWidth;
    const height = Math.min(Math.max(lanes.length * 14, 28), 240);
    this.laneHeight = height / lanes.length;
    this.scale = width / this.length;
    canvas.style.height = `${height + Timeline.axisHeight}px`;
    canvas.width = width * devicePixelRatio;
    canvas.height = (height + Timeline.axisHeight) * devicePixelRatio;
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    const style = getComputedStyle(canvas);
    const colours = {};
    const colour = (name) => (colours[name] ??= style.getPropertyValue(`--${name}`));
    this.drawAxis(pen, width, height, colour);

    const thickness = this.laneHeight > 4 ? this.laneHeight - 2 : Math.max(this.laneHeight, 1);
    // What matters most goes first and takes its pixel, so that a crowd of completed tasks hides no failure.
    const taken = new Uint8Array((width + 1) * (height + 1));
    const layers = [[], [], []];
    lanes.forEach((bars, lane) => {
      for (const bar of bars) {
        bar.y = lane * this.laneHeight;
        layers[!bar.task.shown ? 2 : bar.task.status === "completed" ? 1 : 0].push(bar);
      }
    });
    const isFirstAtPixel = ({ from, to, y }) => {
      const row = Math.floor(y) * (width + 1);
      const [left, right] = [row + Math.floor(from * this.scale), row + Math.floor(to * this.scale)];
      if (taken[left] && taken[right] && taken[(left + right) >> 1]) return false;
      taken.fill(1, left, right + 1);
      return true;
    };
    for (const bars of layers.map((layer) => layer.filter(isFirstAtPixel)).reverse()) {
      for (const { task, from, to, y } of bars) {
        pen.globalAlpha = task.shown ? 1 : 0.12;
        pen.fillStyle = colour(tone(task.status));
        pen.fillRect(from * this.scale, y, Math.max((to - from) * this.scale - 1, 1), thickness);
      }
    }
    pen.globalAlpha = 1;
    pen.fillStyle = colour("text");
    for (const at of this.pauses) {
      for (let y = 0; y < height; y += 8) pen.fillRect(at * this.scale - 1, y, 2, 4);
    }
  }

  drawAxis(pen, width, height, colour) {
    const least = this.length / Math.max(width / 110, 1);
    const steps = [1, 2, 5, 10, 20, 50, 100, 200, 500, ...[1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800].map((s) => s * 1000)];
    const step = steps.find((s) => s >= least) ?? Math.ceil(least / 3600000) * 3600000;
    pen.font = "11px system-ui, sans-serif";
    for (let at = 0; at * this.scale < width - 45; at += step) {
      pen.fillStyle = colour("line");
      pen.fillRect(Math.round(at * this.scale), 0, 1, height + 6);
      pen.fillStyle = colour("quiet");
      pen.fillText(at ? duration(at) : "0", at * this.scale, height + 18);
    }
  }

  taskAt(x, y) {
    const bars = this.lanes[Math.floor(y / this.laneHeight)] ?? [];
    return bars.findLast(({ from, to }) => from * this.scale <= x + 1 && x - 1 <= to * this.scale)?.task;
  }
}
