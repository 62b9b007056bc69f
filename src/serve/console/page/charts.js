// Line charts, histograms and share bars. Each is drawn in a 100 by 100 box that CSS stretches.

import { html, svg, whole } from "./dom.js";

const canvas = (kind, ...shapes) =>
  svg("svg", { class: kind, viewBox: "0 0 100 100", preserveAspectRatio: "none" }, ...shapes);

const axis = (...labels) => html("div", { class: "axis" }, ...labels.map((label) => html("span", {}, label)));

// The first round number that is at least `value`.
function ceiling(value) {
  const power = 10 ** Math.floor(Math.log10(value || 1));
  return power * [1, 1.5, 2, 3, 4, 6, 8, 10].find((step) => step * power >= value);
}

// Figures in a row: [text, label, colour].
export const figures = (...all) =>
  html("div", { class: "figures" }, ...all.map(([text, label, colour = "plain"]) =>
    html("div", { class: colour }, html("b", {}, text), html("span", {}, label))));

// `series` maps a colour to one value a second, the newest last. A null is a gap.
export function lines(series, format) {
  const all = Object.values(series);
  const top = ceiling(Math.max(0, ...all.flat()));
  const seconds = Math.max(all[0].length - 1, 1);
  const shapes = Object.entries(series).flatMap(([colour, values]) => {
    const runs = [[]];
    values.forEach((value, second) => {
      if (value === null) runs.push([]);
      else runs.at(-1).push([(100 * second) / seconds, 100 - (100 * value) / top]);
    });
    return runs.filter((run) => run.length > 0).flatMap((run) => [
      svg("polygon", { class: colour, points: `${run[0][0]},100 ${run.join(" ")} ${run.at(-1)[0]},100` }),
      svg("polyline", { class: colour, points: `${run[0]} ${run.join(" ")}` }),
    ]);
  });
  const grid = svg("path", { d: "M0 0H100M0 50H100M0 100H100" });
  return [axis(format(top)), canvas("lines", grid, ...shapes), axis(`${seconds} s ago`, "now")];
}

// `bars` is a list of [label, players].
export function histogram(colour, bars) {
  const top = bars.reduce((most, [, players]) => Math.max(most, players), 1);
  const step = 100 / Math.max(bars.length, 8);
  const shapes = bars.map(([label, players], index) => {
    const height = players > 0 ? Math.max((100 * players) / top, 1) : 0;
    const box = { class: colour, x: index * step, y: 100 - height, width: step * 0.85, height };
    return svg("rect", box, svg("title", {}, `${label}: ${whole(players)} players`));
  });
  const ends = bars.length >= 8 ? [bars[0], bars.at(-1)] : bars.slice(0, 1);
  return [axis(`${whole(top)} players`), canvas("bars", ...shapes), axis(...ends.map(([label]) => label))];
}

// `parts` is a list of [colour, count].
export function shares(parts) {
  const total = parts.reduce((sum, [, count]) => sum + count, 0) || 1;
  let x = 0;
  return canvas("shares", ...parts.map(([colour, count]) => {
    const width = (100 * count) / total;
    x += width;
    return svg("rect", { class: colour, x: x - width, width, height: 100 });
  }));
}
