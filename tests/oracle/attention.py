"""Checks /attention against ONNX Runtime's CPU operators, on seeded random configurations.

    python tests/oracle/attention.py --compare http://localhost:8080 --cases 600
    python tests/oracle/attention.py --fixture tests/data/attention.jsonl

Needs numpy, onnx and onnxruntime. Where ONNX Runtime refuses a case, plain_attention.py gives the answer;
wherever ONNX Runtime does answer, the two must agree, which is what makes the plain one trustworthy.
"""

import argparse
import json
import urllib.request
from collections import Counter
from typing import Any

import numpy as np
import onnxruntime
from attention_cases import Case, draw_case
from onnx import helper
from plain_attention import Tensors, plain

INPUTS = {
    "Attention": "input weights bias mask_index past attention_bias past_sequence_length",
    "MultiHeadAttention": "query key value bias key_padding_mask attention_bias past_key past_value "
    "past_sequence_length",
    "GroupQueryAttention": "query key value past_key past_value seqlens_k total_sequence_length cos_cache "
    "sin_cache position_ids attention_bias",
}
FIXTURE_CASES = 90
TOLERANCE = 2e-5
# With every key masked, f32 holds a score beside -10,000 to about 0.001.
MASKED_TOLERANCE = 4e-3


def onnx_runtime(case: Case, outputs: list[str]) -> Tensors:
    names = [name if name in case.inputs else "" for name in INPUTS[case.operator].split()]
    while not names[-1]:
        names.pop()
    node = helper.make_node(case.operator, names, outputs, domain="com.microsoft", **case.attributes)
    graph = helper.make_graph(
        [node],
        "case",
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(value.dtype), None)
            for name, value in case.inputs.items()
        ],
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype("f4")), None)
            for name in outputs
        ],
    )
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
    session = onnxruntime.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])
    return dict(zip(outputs, session.run(None, case.inputs)))


def distance(got: Tensors, wanted: Tensors) -> float:
    if any(got[name].shape != value.shape for name, value in wanted.items()):
        return np.inf
    return max(float(np.nan_to_num(np.abs(got[name] - value), nan=np.inf).max()) for name, value in wanted.items())


def answer(case: Case) -> tuple[str, Tensors, float]:
    """Who answered, the outputs, and how far from them an f32 implementation may be."""
    wanted, has_masked_row = plain(case)
    tolerance = MASKED_TOLERANCE if has_masked_row else TOLERANCE
    if case.beyond_onnx_runtime:
        return "numpy", wanted, tolerance
    # Without a past, MultiHeadAttention may leave its present unwritten.
    names = ["output"] if case.operator == "MultiHeadAttention" and "past_key" not in case.inputs else list(wanted)
    theirs = onnx_runtime(case, names)
    for batch, length in enumerate(case.unpadded_lengths):
        theirs["output"][batch, length:] = wanted["output"][batch, length:]  # it leaves padding undefined
    if distance(wanted, theirs) > tolerance:
        raise SystemExit(f"{case.name}: the plain implementation is {distance(wanted, theirs):.2g} from ONNX Runtime")
    return f"onnxruntime {onnxruntime.__version__}", wanted | theirs, tolerance


def as_json(tensors: Tensors, digits: int) -> dict[str, Any]:
    def short(value: float) -> float:
        return int(value) if value % 1 == 0 else round(value, digits)

    return {name: {"dims": x.shape, "data": [short(v) for v in x.ravel().tolist()]} for name, x in tensors.items()}


def body_of(case: Case) -> dict[str, Any]:
    return {"operator": case.operator, "attributes": case.attributes, "inputs": as_json(case.inputs, 6)}


def write_fixture(path: str) -> None:
    with open(path, "w") as file:
        for seed in range(FIXTURE_CASES):
            case = draw_case(seed, small=True)
            source, outputs, tolerance = answer(case)
            row = {"version": 1, "name": case.name, "source": source, "tolerance": tolerance}
            print(
                json.dumps(row | {"body": body_of(case), "outputs": as_json(outputs, 6)}, separators=(",", ":")),
                file=file,
            )


def ask(url: str, body: dict[str, Any]) -> Tensors:
    with urllib.request.urlopen(f"{url}/api/v1/attention", json.dumps(body).encode()) as reply:
        outputs = json.load(reply)["outputs"]
    return {name: np.reshape(tensor["data"], tensor["dims"]) for name, tensor in outputs.items()}


def compare(url: str, seeds: range, backends: list[str]) -> None:
    sources: Counter[str] = Counter()
    worst: dict[tuple[str, str, float], float] = {}
    for seed in seeds:
        case = draw_case(seed, small=False)
        source, wanted, tolerance = answer(case)
        sources[source] += 1
        for backend in backends:
            for kernel in ("flash", "unfused"):
                error = distance(ask(url, body_of(case) | {"backend": backend, "kernel": kernel}), wanted)
                if error > tolerance:
                    raise SystemExit(f"{case.name}: {backend} {kernel} is {error:.2g} from {source}")
                worst[backend, kernel, tolerance] = max(worst.get((backend, kernel, tolerance), 0), error)
    print(", ".join(f"{count} cases from {source}" for source, count in sources.items()))
    for (backend, kernel, tolerance), error in sorted(worst.items()):
        print(f"{backend} {kernel}: at most {error:.2g} off, where {tolerance:g} is allowed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    task = parser.add_mutually_exclusive_group(required=True)
    task.add_argument("--fixture", help="the file to write")
    task.add_argument("--compare", help="a running server's address")
    parser.add_argument("--cases", type=int, default=300)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--backends", default="cpu,webgpu")
    options = parser.parse_args()
    if options.fixture:
        write_fixture(options.fixture)
    else:
        seeds = range(options.first_seed, options.first_seed + options.cases)
        compare(options.compare, seeds, options.backends.split(","))


if __name__ == "__main__":
    main()
