"""Races pertoken's whole decode step against llama.cpp's llama-bench, and prints a Markdown table.

Both read the same GGUF files of Llama 3.2 1B's shape, which are made on the first run.
Build llama.cpp with -DGGML_NATIVE=ON, keep the machine idle, and allow about 25 minutes on two cores:

    micromamba create -p peers -c conda-forge python=3.12 gguf
    peers/bin/python tests/bench/whole_token.py --llama LLAMA/build/bin

The manual's figures are of six turns each at the short context, and two at the long. The memory's limit is
the best bandwidth that a probe found just before. It exits with 1 if a goal is missed.

q4_k_m misses its share of that limit because a core unpacks q4_k and q6_k barely faster than memory delivers
them. At 8K attention is bound by arithmetic, and llama.cpp is about twice as fast with -fa off.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import gguf
import numpy as np

LAYERS, HIDDEN, MLP_WIDTH, HEADS, KV_HEADS, HEAD_DIM, VOCAB = (
    16,
    2048,
    8192,
    32,
    8,
    64,
    128256,
)
SHORT, LONG = 128, 8192
SPEED_GOALS = {SHORT: 1.2, LONG: 1.5}  # times llama.cpp
LIMIT_GOAL = 0.85  # of the memory's bandwidth, at the short context
GENERATED = 16  # tokens in each of llama-bench's repetitions


class Round(NamedTuple):
    ours: float
    peer: float
    limit_share: float
    forecast: float


def write_f16(path: Path) -> None:
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(LAYERS)
    writer.add_context_length(131072)
    writer.add_embedding_length(HIDDEN)
    writer.add_feed_forward_length(MLP_WIDTH)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(KV_HEADS)
    writer.add_rope_dimension_count(HEAD_DIM)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_vocab_size(VOCAB)
    writer.add_tokenizer_model("none")

    layer = {
        "attn_q": (HEADS * HEAD_DIM, HIDDEN),
        "attn_k": (KV_HEADS * HEAD_DIM, HIDDEN),
        "attn_v": (KV_HEADS * HEAD_DIM, HIDDEN),
        "attn_output": (HIDDEN, HEADS * HEAD_DIM),
        "ffn_gate": (MLP_WIDTH, HIDDEN),
        "ffn_up": (MLP_WIDTH, HIDDEN),
        "ffn_down": (HIDDEN, MLP_WIDTH),
    }
    matrices = {"token_embd": (VOCAB, HIDDEN)}
    matrices |= {
        f"blk.{i}.{name}": shape for i in range(LAYERS) for name, shape in layer.items()
    }
    random = np.random.default_rng(0)
    for name, shape in matrices.items():
        writer.add_tensor(
            f"{name}.weight",
            (0.02 * random.standard_normal(shape, np.float32)).astype(np.float16),
        )
    for name in [
        "output_norm",
        *(f"blk.{i}.{block}_norm" for i in range(LAYERS) for block in ("attn", "ffn")),
    ]:
        writer.add_tensor(f"{name}.weight", np.ones(HIDDEN, np.float32))

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def model_file(options: argparse.Namespace, weights: str) -> Path:
    path: Path = options.models / f"{weights}.gguf"
    if path.exists():
        return path
    unfinished = path.with_suffix(".part")
    if weights == "f16":
        write_f16(unfinished)
    else:
        command = [
            options.llama / "llama-quantize",
            model_file(options, "f16"),
            unfinished,
            weights,
        ]
        subprocess.run(command, check=True, capture_output=True)
    return unfinished.rename(path)


def reply_of(*command: object, **environment: str) -> Any:
    words = [str(word) for word in command]
    return json.loads(
        subprocess.run(
            words, check=True, capture_output=True, env=os.environ | environment
        ).stdout
    )


def time_peer(options: argparse.Namespace, path: Path, length: int, flash: str) -> Any:
    """Its tokens are generated around `length`. It gets huge pages, as pertoken does, by loading into malloc's."""
    depth = length - GENERATED // 2
    flags = f"-p 0 -n {GENERATED} -d {depth} -r 5 -t {options.threads} -fa {flash} --load-mode none -o json"
    command = [options.llama / "llama-bench", "-m", path, *flags.split()]
    return reply_of(*command, GLIBC_TUNABLES="glibc.malloc.hugetlb=1")[0]


def time_pertoken(options: argparse.Namespace, path: Path, length: int) -> Any:
    """Probes afresh for every timing: a shared machine's limits change by the minute."""
    with tempfile.TemporaryDirectory() as folder:
        flags = f"--scope token --kv-len {length} --threads {options.threads} --json"
        return reply_of(
            options.binary, "bench", path, "--data-dir", folder, *flags.split()
        )


def race(options: argparse.Namespace, path: Path, length: int, flash: str) -> Round:
    peer, run = (
        time_peer(options, path, length, flash),
        time_pertoken(options, path, length),
    )
    result = run["results"][0]
    share = result["gb_s"] / run["hardware"]["bandwidth_gb_s"]
    found = Round(
        result["tokens_per_s"],
        statistics.median(peer["samples_ts"]),
        share,
        result["predicted_tokens_per_s"],
    )
    print(
        f"{path.stem} at {length}, llama.cpp {peer['build_commit']} -fa {flash}: {found}",
        file=sys.stderr,
    )
    return found


def print_row(options: argparse.Namespace, weights: str, length: int) -> bool:
    """llama.cpp counts in whichever way is faster. Returns whether the goals are met."""
    path = model_file(options, weights)
    count = (
        options.rounds if length == SHORT else 1
    )  # llama.cpp takes minutes to fill a long cache
    ways = [
        [race(options, path, length, flash) for _ in range(count)]
        for flash in ("on", "off")
    ]
    peer = max(statistics.median(found.peer for found in way) for way in ways)
    ours, _, share, forecast = (
        statistics.median(column) for column in zip(*ways[0], *ways[1], strict=True)
    )
    cells = [
        weights,
        f"{length:,}",
        f"{ours:.1f}",
        f"{share:.0%}",
        f"{peer:.1f}",
        f"{ours / peer:.2f}×",
        f"{forecast:.1f}",
    ]
    print(f"| {' | '.join(cells)} |", flush=True)
    return ours / peer >= SPEED_GOALS[length] and (
        length != SHORT or share >= LIMIT_GOAL
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--llama",
        type=Path,
        required=True,
        help="the folder of llama-bench and llama-quantize",
    )
    parser.add_argument(
        "--models",
        type=Path,
        default=Path("build"),
        help="where the GGUF files are kept",
    )
    parser.add_argument("--binary", type=Path, default=Path("build/pertoken"))
    parser.add_argument("--weights", nargs="+", default=["q4_0", "q4_k_m", "q8_0"])
    parser.add_argument(
        "--lengths", nargs="+", type=int, choices=SPEED_GOALS, default=list(SPEED_GOALS)
    )
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()

    print(
        "| Weights | Context | pertoken | Of the memory limit | llama.cpp | Times as fast | Its forecast |"
    )
    print("| --- " * 7 + "|")
    met = [
        print_row(options, weights, length)
        for length in options.lengths
        for weights in options.weights
    ]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
