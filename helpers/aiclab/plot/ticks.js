// The label of `tick`, among `ticks`, as a paper prints it: 0.25, 250,000, 2.5×10⁸ or 10⁻⁹.
const digits = {maximumSignificantDigits: 12, useGrouping: "min2"};
const sizes = ticks.map(Math.abs).filter((size) => size > 0);
const isPlain = tick == 0 || sizes.every((size) => 1e-4 <= size && size < 1e7);
const notation = isPlain ? "standard" : "scientific";
const [number, power] = tick.toLocaleString("en-US", {...digits, notation}).split("E");
const signed = tick == 0 ? "0" : number.replace("-", "−");
if (isPlain) return signed;

const raised = [...power].map((sign) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[sign] ?? "⁻").join("");
const arePowersOfTen = sizes.every((size) => Number(size.toExponential(11).split("e")[0]) == 1);
return arePowersOfTen ? `${signed}0${raised}` : `${signed}×10${raised}`;
