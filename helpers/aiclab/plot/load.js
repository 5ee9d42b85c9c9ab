// Unpack and run BokehJS, once for each page. draw.js waits for the promise that this leaves.
function (version, packed) {
  async function load() {
    const bytes = Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0));
    const unpacked = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    const script = document.createElement("script");
    script.textContent = await new Response(unpacked).text();
    document.head.append(script);
    return window.Bokeh[version];
  }
  window.aiclabBokeh ??= {};
  window.aiclabBokeh[version] ??= load();
}
