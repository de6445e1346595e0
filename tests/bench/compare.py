"""Compares pertoken's CPU attention with PyTorch, ONNX Runtime and ggml, and prints a Markdown table.

    micromamba create -p peers -c conda-forge python=3.12 pytorch-cpu "onnxruntime=*=*cpu*" onnx numpy
    cmake --build build --target time_cpu
    peers/bin/python tests/bench/compare.py --ggml PATH/libggml-cpu.so

Build libggml-cpu.so from ggml or llama.cpp with -DBUILD_SHARED_LIBS=ON -DGGML_NATIVE=ON, on the machine
that runs it. A round takes about four minutes. Keep the machine idle: one busy process can stall a thread
for longer than a whole call. It exits with 1 if the first instruction set misses a goal or loses a case.

What limits the lead: multi-head decode only streams its cache, as ggml's does. Heads of 64 columns pay
twice as much for softmax and for sums across lanes as heads of 128. q8_0 spends two operations on widening
each vector, and a third on K's scale.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

import peers
from peers import Case

DECODE_HEADS = ((32, 32, 128), (32, 8, 128), (32, 1, 128), (64, 8, 64))
GROUPS = {
    "decode": [Case(storage, 1, *heads, 1, 8192) for heads in DECODE_HEADS for storage in ("f32", "f16")],
    "q8_0": [Case("q8_0", 1, *heads, 1, 8192) for heads in DECODE_HEADS[:2]],
    "prefill": [
        Case("f32", 1, 32, 8, 128, 512, 512),
        Case("f32", 1, 32, 8, 128, 2048, 2048),
        Case("f16", 1, 32, 8, 128, 2048, 2048),
        Case("f32", 4, 12, 12, 64, 512, 512, causal=0),
    ],
    "uneven": [
        Case("f16", 1, 28, 4, 128, 1, 5003),
        Case("f16", 1, 8, 4, 256, 1, 20011),
        Case("f16", 3, 32, 32, 96, 1, 1500),
        Case("f32", 1, 14, 2, 64, 777, 777),
    ],
    "bf16": [Case("bf16", 1, 32, 8, 128, 2048, 2048)],
}
# Geometric means over the fastest peer, each built for the CPU at hand.
GOALS = {"decode": 1.8, "q8_0": 4.5, "prefill": 1.8, "uneven": 2.4, "bf16": 1.0}
ONLY_PEERS = {"q8_0": ["ggml"], "bf16": ["PyTorch"]}  # by storage


class Timing(NamedTuple):
    seconds: float
    roofline_share: float
    bound: str
    method: str


def reply_of(*command: object, **environment: str) -> Any:
    """Everything is timed in a process of its own, so that no idle thread pool spins beside it."""
    return json.loads(subprocess.check_output([str(word) for word in command], env=os.environ | environment))


def time_pertoken(options: argparse.Namespace, isa: str, case: Case) -> Timing:
    """Probes afresh for every timing: a shared machine's limits change by the minute."""
    limits = reply_of(options.binary, isa, options.threads)
    result = reply_of(options.binary, isa, options.threads, "flash", *case)
    least_seconds, bound = max(
        (result["bytes"] / limits["bytes_per_s"], "memory"), (result["flops"] / limits["flops_per_s"], "FMA")
    )
    return Timing(result["seconds"], least_seconds / result["seconds"], bound, result["method"])


def time_peer(options: argparse.Namespace, peer: str, case: Case) -> float:
    command = (sys.executable, peers.__file__, peer, options.threads, json.dumps(case))
    seconds, arrangement = reply_of(*command, GGML_CPU_LIBRARY=str(options.ggml))
    print(f"{peer} ({arrangement}): {seconds * 1e3:.3g} ms", file=sys.stderr)
    return float(seconds)


def compare(options: argparse.Namespace, case: Case) -> list[float]:
    """Prints the case's row. Returns the speed-up of each instruction set."""
    theirs: dict[str, list[float]] = {
        peer: [] for peer in ONLY_PEERS.get(case.storage, list(peers.PEERS))
    }
    ours: dict[str, list[Timing]] = {isa: [] for isa in options.isa}
    for _ in range(options.rounds):
        for isa, timings in ours.items():
            timings.append(time_pertoken(options, isa, case))
        for peer, samples in theirs.items():
            samples.append(time_peer(options, peer, case))

    peer_seconds, peer = min((statistics.median_low(samples), peer) for peer, samples in theirs.items())
    medians = [sorted(timings)[(options.rounds - 1) // 2] for timings in ours.values()]
    heads = f"{case.q_heads}/{case.kv_heads}×{case.head_dim}"
    cells = [f"{case.batch} × {heads}, {case.q_len} on {case.kv_len}, {case.storage}"]
    cells[0] += "" if case.causal else ", not causal"
    cells.append(f"{peer_seconds * 1e3:.3g} ({peer})")
    for timing in medians:
        unit = f" ({timing.method})" if "+" in timing.method else ""
        cells.append(f"{timing.seconds * 1e3:.3g}{unit}, {peer_seconds / timing.seconds:.1f}×")
        cells.append(f"{timing.roofline_share:.0%} of {timing.bound}")
    print_row(cells)
    return [peer_seconds / timing.seconds for timing in medians]


def print_row(cells: list[str]) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--group", action="append", choices=GROUPS, help="default: all")
    parser.add_argument("--isa", action="append", help="default: the widest")
    parser.add_argument("--ggml", type=Path, required=True, help="the path of libggml-cpu.so")
    parser.add_argument("--binary", type=Path, default=Path("build/tests/bench/time_cpu"))
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3, choices=range(1, 10))
    options = parser.parse_args()
    options.isa = options.isa or ["widest"]
    for path in (options.binary, options.ggml):
        if not path.is_file():
            parser.error(f"{path} does not exist; --help says how to build it")

    builds = reply_of(sys.executable, peers.__file__, "builds", GGML_CPU_LIBRARY=str(options.ggml))
    machine = reply_of(options.binary, options.isa[0], options.threads)["name"]
    for isa in ("avx512", "avx2"):  # against a narrower build, the gain would be the vectors' alone
        if isa in machine and isa not in builds["ggml"]:
            parser.error(f"{options.ggml} was built without {isa}; build it with -DGGML_NATIVE=ON")
    print(f"{machine}, against {', '.join(f'{peer} {build}' for peer, build in builds.items())}.\n")

    titles = ["Case", "Fastest peer, ms"] + [
        title for isa in options.isa for title in (f"{isa}, ms", "Roofline")
    ]
    print_row(titles)
    print_row(["---"] * len(titles))
    met = True
    for group in options.group or GROUPS:
        by_isa = list(zip(*(compare(options, case) for case in GROUPS[group]), strict=True))
        means = [statistics.geometric_mean(speed_ups) for speed_ups in by_isa]
        cells = [cell for mean in means for cell in (f"**{mean:.1f}×**", "")]
        print_row([f"**{group}**, geometric mean", f"goal {GOALS[group]}×", *cells])
        met &= means[0] >= GOALS[group] and min(by_isa[0]) >= 1
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
