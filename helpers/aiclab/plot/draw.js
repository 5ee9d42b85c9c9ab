// Draw a plot in place of the line of text before this script, with a button that saves it as an SVG.
// `fit` is the function in fit.js.
async function (item, fit) {
  const line = document.currentScript.parentElement.previousElementSibling;
  const Bokeh = await window.aiclabBokeh?.[item.version];
  if (!Bokeh) return;

  const holder = document.createElement("div");
  const button = document.createElement("button");
  button.textContent = "Save as SVG";
  button.style.cssText = "font: 12px sans-serif; margin: 2px 0 8px; padding: 3px 8px; cursor: pointer";
  line.replaceWith(holder, button);
  const views = await Bokeh.embed.embed_item(item, holder);
  const view = views.get_by_id(item.root_id);
  for (const panel of [...views.query((part) => part.model.properties.inner_width)]) fit(panel);

  button.onclick = async () => {
    const link = document.createElement("a");
    link.href = URL.createObjectURL(await view.export("svg", false).to_blob());
    link.download = "plot.svg";
    link.click();
  };
}
