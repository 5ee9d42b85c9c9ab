// Keep a plot's title, axis labels and legends within its frame, whenever the frame's size changes.
// Only the browser knows that size, and how long a text is.
function (view) {
  const plot = view.model;
  const ruler = document.createElement("canvas").getContext("2d");
  const BREAK = "\u200b\n"; // ours, and so undone when there is room again
  const OVERHANG = 20; // pixels by which a label may be longer than the frame

  function length(text, font) {
    ruler.font = font;
    return Math.max(...text.split("\n").map((line) => ruler.measureText(line).width));
  }

  // The font that a Bokeh model's properties give one of its texts, as CSS.
  function fontOf(model, text) {
    return ["_font_style", "_font_size", "_font"].map((part) => model[text + part]).join(" ");
  }

  function wrapped(text, font, room) {
    if (typeof text != "string") return text;
    const lines = [];
    for (const word of text.replaceAll(BREAK, " ").split(" ")) {
      const longer = `${lines.at(-1)} ${word}`;
      if (lines.length && length(longer, font) <= room) lines[lines.length - 1] = longer;
      else lines.push(word);
    }
    return lines.join(BREAK);
  }

  function fitLegend(legend, room) {
    const font = fontOf(legend, "label_text");
    const key = legend.glyph_width + legend.label_standoff;
    let widest = 0;
    for (const item of legend.items.filter((item) => item.label?.value)) {
      item.label = {value: wrapped(item.label.value, font, room - key)};
      widest = Math.max(widest, key + length(item.label.value, font));
    }
    const columns = Math.floor((room + legend.spacing) / (widest + legend.spacing));
    if (widest) legend.ncols = Math.max(1, Math.min(columns, legend.items.length));
  }

  async function fit() {
    const {width, height} = view.frame.bbox;
    if (!width) return; // not on the page yet
    for (const [parts, room] of [[plot.below, width], [plot.left, height]]) {
      for (const axis of parts.filter((part) => part.axis_label)) {
        const font = fontOf(axis, "axis_label_text");
        axis.axis_label = wrapped(axis.axis_label, font, room + OVERHANG);
      }
    }
    const {title} = plot;
    if (title?.text) title.text = wrapped(title.text, fontOf(title, "text"), width);
    for (const legend of plot.below.filter((part) => part.type == "Legend")) {
      fitLegend(legend, width - 2 * legend.margin);
    }
    await new Promise(requestAnimationFrame); // by then Bokeh has the new texts, and can make room
    view.canvas.primary.ctx.reset?.(); // a repaint would leave a sliver of any label that was cut
    view.invalidate_layout();
    view.request_repaint();
  }

  // Bokeh paints a legend's keys as bitmaps, and saves them in an SVG at the screen's pixel size.
  view.canvas.create_layer = () => {
    const key = view.canvas.create_layer_svg();
    key.canvas.classList.add("bk-glyph"); // which gives it its size
    return key;
  };
  for (const legend of view.views.query((part) => part.model.type == "Legend")) legend.rerender();

  plot.properties.inner_width.change.connect(() => requestAnimationFrame(fit));
  fit();
}
