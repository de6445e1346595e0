// The server under load, on loopback: throughput, memory, responsiveness, and growth with a job's size.
// Usage: node tests/bench/load.js [SECONDS], on an idle Linux machine. It exits with 1 if a goal is missed.
//
// On two virtual cores of an AMD EPYC, 64 connections with one sweep in five requests got 7,300 answers a
// second, with a 99th percentile of 22 ms, in 32 MiB. One client's was 3.4 ms during a benchmark on every
// core.
import { once } from "node:events";
import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

import { SMALL, start, until } from "../api/benchmarks-helpers.js";
import { mebibytes, report, withServer } from "./load-helpers.js";

const SECONDS = Math.min(600, Number(process.argv[2] ?? 60));
const MODELS = ["llama-3.1-8b", "llama-3.1-70b", "qwen3-32b", "deepseek-v3"];

const quantile = (values, share) =>
  [...values].sort((a, b) => a - b)[Math.floor(share * (values.length - 1))];

function packet(route, body) {
  const text = JSON.stringify(body);
  return Buffer.from(
    `POST /api/v1${route} HTTP/1.1\r\nHost: localhost\r\nContent-Length: ${text.length}\r\n\r\n${text}`,
  );
}

const scenario = (i) => ({ model: MODELS[i % MODELS.length], context: 1000 + 97 * i });
const ESTIMATES = Array.from({ length: 256 }, (_, i) => packet("/estimate", scenario(i)));
const MIXED = ESTIMATES.map((estimate, i) =>
  i % 5 ? estimate : packet("/sweep", { ...scenario(i), sweep: { from: 1, to: 131072, points: 256 } }),
);

/** Each connection asks again as soon as it is answered. Bare sockets, since fetch would be what is timed. */
async function drive(server, packets, connections, seconds) {
  const result = { milliseconds: [], errors: 0 };
  const end = performance.now() + 1000 * seconds;
  const one = (first) =>
    new Promise((resolve) => {
      const socket = connect({ port: server.port, host: "127.0.0.1", noDelay: true });
      let [next, sent, missing] = [first, 0, null];
      const ask = () => {
        [sent, missing] = [performance.now(), null];
        socket.write(packets[next++ % packets.length]);
      };
      socket.on("data", (bytes) => {
        if (missing === null) {
          const head = bytes.toString("latin1", 0, bytes.indexOf("\r\n\r\n") + 4);
          if (!head.startsWith("HTTP/1.1 200")) result.errors++;
          missing = head.length + Number(/Content-Length: (\d+)/.exec(head)[1]);
        }
        if ((missing -= bytes.length)) return;
        result.milliseconds.push(performance.now() - sent);
        if (performance.now() < end) ask();
        else socket.destroy();
      });
      socket.setTimeout(30_000, () => socket.destroy());
      socket.on("connect", ask).on("error", () => {});
      socket.on("close", () => resolve((result.errors += missing === 0 ? 0 : 1)));
    });
  await Promise.all(Array.from({ length: connections }, (_, i) => one(i)));
  const [median, p99] = [0.5, 0.99].map((share) => quantile(result.milliseconds, share));
  const rate = result.milliseconds.length / seconds;
  const text = `${rate.toFixed(0)} a second, median ${median.toFixed(2)} ms, p99 ${p99.toFixed(1)} ms, ${result.errors} errors`;
  return { errors: result.errors, rate, p99, text };
}

async function mixedLoad(server) {
  const load = drive(server, MIXED, 64, SECONDS);
  await sleep(250 * SECONDS);
  const early = mebibytes(server, "VmHWM");
  const { errors, text } = await load;
  const peak = mebibytes(server, "VmHWM");
  report(!errors, `64 connections, one request in five a sweep of 256 points, ${SECONDS} s: ${text}`);
  report(
    peak < 50 && peak < 1.1 * early,
    `peak resident memory: ${early.toFixed(1)} MiB after a quarter of that, ${peak.toFixed(1)} MiB at its end`,
  );
}

async function estimates(server) {
  const { errors, rate, text } = await drive(server, ESTIMATES, 16, SECONDS / 6);
  report(!errors && rate >= 3000, `estimates alone, 16 connections: ${text}`);
}

async function responsiveness(server, meanwhile) {
  const { errors, p99, text } = await drive(server, ESTIMATES, 1, SECONDS / 12);
  report(!errors && p99 < 50, `one client, ${meanwhile}: ${text}`);
}

async function duringBenchmark(server) {
  const route = await start(server, { model: "llama-3.1-8b", kv_len: Array(64).fill(65536) });
  await until(server, route, ({ results }) => results.length);
  await responsiveness(server, "during a benchmark on every core");
  await server.ask(`${route}/cancel`, {}); // refused, if it did not last
}

async function amongIdlers(server) {
  const sockets = Array.from({ length: 200 }, () => connect(server.port, "127.0.0.1").on("error", () => {}));
  await Promise.all(sockets.map((socket) => once(socket, "connect")));
  const slow = sockets.slice(100);
  for (const socket of slow) socket.write("POST /api/v1/estimate HTTP/1.1\r\nContent-Length: 9999\r\n\r\n");
  const drip = setInterval(() => slow.forEach((socket) => socket.write(" ")), 500);
  await responsiveness(server, "beside 100 idle and 100 slow connections");
  clearInterval(drip);
  for (const socket of sockets) socket.destroy();
}

/** Each job takes a size and a fresh server, and gives the work to time. */
const JOBS = {
  "sweep points": [
    400,
    (points, server) => () =>
      server.send("/sweep", { ...scenario(0), sweep: { from: 1, to: 1e6, points, detail: "full" } }),
  ],
  "tensor keys": [
    512,
    (keys, server) => {
      const tensor = (rows) => ({
        dims: [1, rows, 128],
        data: Array.from({ length: rows * 128 }, (_, i) => (i % 97) / 100),
      });
      const inputs = { query: tensor(4), key: tensor(keys), value: tensor(keys) };
      const body = JSON.stringify({ operator: "MultiHeadAttention", attributes: { num_heads: 2 }, inputs });
      return () => server.send("/attention", body);
    },
  ],
  "stored runs": [
    500,
    async (count, server) => {
      await start(server, { ...SMALL, kv_len: Array(64).fill(64) }); // the others wait behind it, and never run
      for (let i = 1; i < count; i++) await server.ask(`${await start(server, SMALL)}/cancel`, {});
      return () => server.send(`/benchmarks?before=${count / 2}`);
    },
  ],
};

function cost(prepare, size) {
  return withServer(async (server) => {
    const work = await prepare(size, server);
    const times = [];
    for (let i = 0; i < 15; i++) {
      const began = performance.now();
      const reply = await work();
      if (!reply.ok) throw new Error(await reply.text());
      await reply.arrayBuffer();
      times.push(performance.now() - began);
    }
    return { milliseconds: quantile(times, 0.5), peak: mebibytes(server, "VmHWM") };
  });
}

for (const part of [mixedLoad, estimates, duringBenchmark, amongIdlers]) await withServer(part);
for (const [name, [size, prepare]] of Object.entries(JOBS)) {
  const [usual, tenfold] = [await cost(prepare, size), await cost(prepare, 10 * size)];
  const shown = ({ milliseconds, peak }) => `${milliseconds.toFixed(1)} ms and ${peak.toFixed(0)} MiB`;
  report(
    tenfold.milliseconds <= 11 * usual.milliseconds && tenfold.peak <= 10 * usual.peak,
    `${size} ${name}: ${shown(usual)}; ${10 * size}: ${shown(tenfold)}`,
  );
}
