// A drawing's axes and tooltip, as Chart.js takes them.
import * as format from "../format.js";
import { cssValue } from "./marks.js";

/** @typedef {import("chart.js").Scale} Scale */

/**
 * Lengths and bytes are marked at powers of two.
 * @param {Scale} axis
 */
function markPowersOfTwo(axis) {
  const ticks = [];
  if (axis.type === "logarithmic") {
    for (let value = 2 ** Math.ceil(Math.log2(axis.min)); value > 0 && value <= axis.max; value *= 2)
      ticks.push({ value });
  } else {
    const step = 2 ** Math.max(0, Math.ceil(Math.log2((axis.max - axis.min) / 8)));
    for (let value = Math.ceil(axis.min / step) * step; value <= axis.max; value += step)
      ticks.push({ value });
  }
  if (ticks.length > 1) axis.ticks = ticks;
}

/**
 * A log axis is marked at powers of ten; if it spans few, also at twice and five times those.
 * @param {Scale} axis
 */
function markDecades(axis) {
  if (axis.type !== "logarithmic" || !(axis.min > 0)) return;
  for (const multiples of [[1], [1, 2, 5]]) {
    const ticks = [];
    for (let power = Math.floor(Math.log10(axis.min)); 10 ** power <= axis.max; power++)
      ticks.push(...multiples.map((multiple) => ({ value: multiple * 10 ** power })));
    const within = ticks.filter(({ value }) => value >= axis.min && value <= axis.max);
    if (within.length > 2) {
      axis.ticks = within;
      return;
    }
  }
}

/**
 * @param {import("../chart.js").Drawing} drawing
 * @returns {import("chart.js").ChartOptions<"line">}
 */
export function options({ series, xTitle, yTitle, formatX, formatY, logX, logY, headroom, ceiling }) {
  const color = cssValue("muted");
  const font = { family: cssValue("sans"), size: 12 };
  const axis = {
    grid: { color: `${cssValue("line")}aa`, tickLength: 6 },
    border: { color: cssValue("edge") },
  };
  const ticks = { color, font: { family: cssValue("mono"), size: 11 }, autoSkipPadding: 12 };
  const lines = series.filter(({ style }) => style !== "points" && style !== "dots" && style !== "rings");
  const sharesLengths = series.every(
    ({ data }) => data.length === series[0].data.length && data[0]?.x === series[0].data[0]?.x,
  );
  const highest = Math.max(...lines.map(({ data }) => data.reduce((most, { y }) => Math.max(most, y), 0)));
  const lowest = Math.min(
    ...series.map(({ data }) => data.reduce((least, { y }) => Math.min(least, y), Infinity)),
  );
  return {
    animation: false,
    maintainAspectRatio: false,
    interaction: {
      mode: sharesLengths && lines.length ? "index" : "nearest",
      axis: sharesLengths && lines.length ? "x" : "xy",
      intersect: false,
    },
    scales: {
      x: {
        ...axis,
        type: logX ? "logarithmic" : "linear",
        bounds: formatX && !logX ? "ticks" : "data",
        title: { display: true, text: xTitle, color, font },
        afterBuildTicks: formatX && formatX !== format.bytes ? markDecades : markPowersOfTwo,
        ticks: { ...ticks, maxRotation: 0, callback: (value) => (formatX ?? format.tokens)(Number(value)) },
      },
      y: {
        ...axis,
        type: logY ? "logarithmic" : "linear",
        stacked: series.some(({ style }) => style === "area"),
        min: logY ? undefined : 0,
        max: ceiling,
        suggestedMin: headroom && logY ? lowest / headroom : undefined,
        suggestedMax: headroom && headroom * highest,
        afterBuildTicks: formatY === format.bytes ? markPowersOfTwo : markDecades,
        title: { display: true, text: yTitle, color, font },
        ticks: {
          ...ticks,
          maxTicksLimit: 8,
          includeBounds: !ceiling,
          callback: (value) => formatY(Number(value)),
        },
      },
    },
    plugins: {
      legend: { display: false },
      tooltip: {
        backgroundColor: cssValue("card"),
        borderColor: cssValue("edge"),
        borderWidth: 1,
        cornerRadius: 2,
        padding: 9,
        boxPadding: 4,
        titleColor: cssValue("text"),
        bodyColor: cssValue("text"),
        titleFont: font,
        bodyFont: font,
        usePointStyle: true,
        callbacks: {
          title: ([{ parsed }]) =>
            formatX ? `${xTitle}: ${formatX(parsed.x ?? 0)}` : `${xTitle}: ${format.number(parsed.x ?? 0)}`,
          afterLabel: (item) => series[item.datasetIndex]?.data[item.dataIndex]?.note ?? "",
          label: (item) => `${item.dataset.label}: ${formatY(item.parsed.y ?? 0)}`,
        },
      },
    },
  };
}
