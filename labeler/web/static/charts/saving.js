// Saving a figure as SVG or PNG, and its numbers as CSV. It all happens in the browser.

const SIZE = { width: 760, height: 500 };
const PNG_SCALE = 3;
const FONT = "Helvetica, Arial, sans-serif";
const FORMULA = /^'*(?:[ \n]*[=+\-@]|[\t\r])/;

/** Users' text stays text in a spreadsheet, as in the project's other exports. */
function cell(value) {
  if (typeof value !== "string") return String(value ?? "");
  const text = FORMULA.test(value) && !Number.isFinite(Number(value)) ? `'${value}` : value;
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** A figure's own `table`, or else a row for each point of each named trace. */
function tableOf({ table, data, layout }) {
  if (table) return table();
  const titles = ["x", "y"].map((name) => layout[`${name}axis`]?.title?.text ?? name);
  const named = data.filter((trace) => trace.name);
  const rows = (named.length ? named : data).flatMap(({ name, x, y }) =>
    x.map((value, at) => [name, value, y[at]]).filter(([, value]) => value !== null),
  );
  return [["Series", ...titles], ...rows];
}

/** A file stands without its page, so it gets a title, a legend and a white ground. */
function standalone({ data, layout }, { title, about, plain }) {
  const traces = data.map(({ legendrank = 0, ...trace }) => ({
    ...trace,
    name: plain(trace.name ?? ""),
    showlegend: Boolean(trace.name),
    legendrank: 1000 + legendrank,
  }));
  const heading = { text: plain(title, 70), subtitle: { text: plain(about, 110) }, x: 0.03 };
  const whole = {
    ...layout,
    title: heading,
    font: { family: FONT, size: 13, color: "#1a202b" },
    paper_bgcolor: "#fff",
    plot_bgcolor: "#fff",
    margin: { l: 30, r: 20, t: 80, b: 30 },
    showlegend: traces.some((trace) => trace.showlegend),
  };
  return { data: traces, layout: whole };
}

async function contentOf(figure, format, names) {
  if (format === "csv") {
    const lines = tableOf(figure).map((row) => `${row.map(cell).join(",")}\r\n`);
    return new Blob(lines, { type: "text/csv" });
  }
  const options = { format, ...SIZE, scale: format === "png" ? PNG_SCALE : 1, imageDataOnly: true };
  const image = await Plotly.toImage(standalone(figure, names), options);
  if (format === "svg") return new Blob([image], { type: "image/svg+xml" });
  return new Blob([Uint8Array.from(atob(image), (byte) => byte.charCodeAt(0))], { type: "image/png" });
}

/** `names` holds the file's `stem`, its `title`, a line `about` it, and `plain` for both. */
export async function save(draw, format, names) {
  // The colours are read from the page, which is not painted before this is undone.
  document.documentElement.classList.add("light");
  const figure = draw();
  document.documentElement.classList.remove("light");
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await contentOf(figure, format, names));
  link.download = `${names.stem}.${format}`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
