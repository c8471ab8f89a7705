// Runs `greenrail demo` in tmux, and draws one moment of it as SVG. Usage: node terminal.mjs FILE
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";

const COLUMNS = 96;
const CELL = { width: 8.4, height: 19 };
const MARGIN = 16;
/** The class of each attribute that greenrail sets, and the codes that end it. */
const CLASSES = { 1: "b", 2: "f", 31: "r", 32: "g", 33: "y", 36: "c" };
const ENDS = { 0: "bfrgyc", 22: "bf", 39: "rgyc" };
const STYLE = `text{font:14px ui-monospace,Menlo,Consolas,"DejaVu Sans Mono",monospace;fill:#e6edf3;white-space:pre}
.b{font-weight:bold}.f{fill:#8b949e}.r{fill:#ff7b72}.g{fill:#56d364}.y{fill:#e3b341}.c{fill:#56d4dd}`;

/** The last screen on which several agents are at work. */
async function capture() {
  // A socket's path must be short.
  const dir = mkdtempSync("/tmp/greenrail-picture-");
  const env = { PATH: process.env.PATH, HOME: dir, TMPDIR: dir, LANG: "C.UTF-8" };
  const tmux = (...args) =>
    execFileSync("tmux", ["-u", "-f", "/dev/null", "-S", join(dir, "tmux"), ...args], { env, encoding: "utf8" });
  const script = '"$0" demo; echo "[ended]"; read -r _';
  tmux("new-session", "-d", "-x", `${COLUMNS}`, "-y", "100", "sh", "-c", script, process.env.GREENRAIL);
  try {
    let moment;
    for (let screen = ""; !screen.includes("[ended]"); await pause(50)) {
      screen = tmux("capture-pane", "-p", "-e");
      if (/[23] running.*\n.*budget/.test(screen) && !/finish.*rename/.test(screen)) moment = screen;
    }
    if (!moment || moment.includes(dir)) throw new Error("the demo showed no moment that is fit for a picture");
    return moment.trimEnd().split("\n");
  } finally {
    tmux("kill-server");
    rmSync(dir, { recursive: true, force: true });
  }
}

function draw(lines) {
  let classes = [];
  const rows = lines.map((line, row) => {
    const spans = line.split("\x1b[").map((piece, index) => {
      const end = index === 0 ? -1 : piece.indexOf("m");
      for (const code of end < 0 ? [] : piece.slice(0, end).split(";")) {
        classes = [...classes.filter((name) => !ENDS[code]?.includes(name)), ...(CLASSES[code] ?? "")];
      }
      const text = piece.slice(end + 1).replace(/[&<]/g, (letter) => `&#${letter.charCodeAt(0)};`);
      return text && classes.length > 0 ? `<tspan class="${classes.join(" ")}">${text}</tspan>` : text;
    });
    const text = spans.join("");
    return text && `<text x="${MARGIN}" y="${MARGIN + 14 + row * CELL.height}">${text}</text>\n`;
  });
  const [width, height] = [Math.ceil(COLUMNS * CELL.width), lines.length * CELL.height].map(
    (size) => size + 2 * MARGIN,
  );
  return `<svg xmlns="http://www.w3.org/2000/svg" xml:space="preserve" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}">
<title>greenrail demo at a terminal, with scripted agents</title>
<style>${STYLE}</style>
<rect width="100%" height="100%" rx="8" fill="#0d1117"/>
${rows.join("")}</svg>
`;
}

writeFileSync(process.argv[2], draw(await capture()));
