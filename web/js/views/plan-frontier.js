// What each user's speed costs: for each of the best devices, the set-ups that no other beats on both counts.
import { createPlot } from "../chart.js";
import { segments } from "../controls.js";
import { cardHead, el } from "../dom.js";
import * as format from "../format.js";
import { currency, money } from "../price.js";
import { state } from "../state.js";
import { layoutOf, openInServing, weightsOf } from "./plan-setups.js";

/** @typedef {{hardware_name: string, points: import("./plan-setups.js").Setup[]}} Line */

/** As many as there are colours. */
export const LINES = 6;

/** @type {Record<string, {label: string, member: string, title: string}>} */
const AXES = {
  throughput: {
    label: "Throughput",
    member: "tokens_per_s_per_device",
    title: "Output of a device (tokens/s)",
  },
  output: {
    label: "Output price",
    member: "output_price_per_million",
    title: "Price of a million output tokens",
  },
  input: {
    label: "Input price",
    member: "input_price_per_million",
    title: "Price of a million input tokens",
  },
};

export function createFrontier() {
  const plot = createPlot("The frontier of each user's speed against throughput or price");
  const labels = Object.fromEntries(Object.entries(AXES).map(([key, { label }]) => [key, label]));
  const [axes, note] = [segments("frontier", "Against", labels), el("p", { className: "muted" })];
  const element = el(
    "div",
    { className: "card", hidden: true },
    cardHead("What each user's speed costs", axes),
    plot.element,
    note,
  );

  /**
   * @param {Line[]} frontier the best first
   * @param {number | null} speed that each user needs
   */
  function show(frontier, speed) {
    const lines = frontier.filter(({ points }) => points.length);
    element.hidden = !lines.length;
    if (element.hidden) return;
    axes.hidden = !lines[0].points[0].output_price_per_million;
    const axis = axes.hidden ? AXES.throughput : AXES[state.frontier];
    note.textContent =
      "Each point is a set-up at one load; click it, or reach it with the arrow keys, to open it in Serving." +
      (axes.hidden ? " Give hourly prices to plot what tokens cost." : "");
    const setups = new Map();
    const markOf = (/** @type {import("./plan-setups.js").Setup} */ setup) => {
      const note = [
        `${format.counted(setup.users, "user")}; first token in ${format.seconds(setup.first_token_seconds)}`,
        `${setup.engine} with ${weightsOf(setup)}`,
        ...layoutOf(setup).split(/ (?=\+)|, (?=spec)/),
      ];
      const mark = { x: setup.tokens_per_s_per_user, y: setup[axis.member], note: note.join("\n") };
      setups.set(mark, setup);
      return mark;
    };
    const series = lines.map(({ hardware_name, points }, index) => ({
      label: hardware_name,
      color: index + 1,
      data: points.map(markOf),
    }));
    plot.draw({
      series,
      xTitle: "Each user's speed (tokens/s)",
      yTitle: axis.title,
      formatX: format.number,
      formatY: axis !== AXES.throughput && currency() ? money : format.number,
      logX: false,
      logY: true,
      headroom: 1.5,
      floor: speed ? { x: speed, label: "Slower than your target" } : undefined,
      // A point is a steady state, which a percentile would replace with a simulation.
      onPick: (mark) => openInServing(setups.get(mark), { percentile: "" }),
    });
  }
  return { element, show };
}
