"""Times the CPU attention of PyTorch, ONNX Runtime or ggml on one case, for compare.py.

Each library offers several arrangements. All are checked against float64, and the fastest counts.
Rearranging the cache is not timed. As in pertoken's own benchmark, decode finds its cache cold.
"""

import ctypes
import itertools
import json
import math
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Attend = Callable[[int], Array]  # from a copy of the cache to the output's end, [batch, head, query, column]
Arrangements = Iterator[tuple[str, Attend]]

COLD_BYTES = 512 << 20
TOLERANCE = 0.05  # loose, because ggml sums in f16


class Case(NamedTuple):
    storage: str
    batch: int
    q_heads: int
    kv_heads: int
    head_dim: int
    q_len: int
    kv_len: int
    causal: int = 1

    @property
    def masked(self) -> bool:
        return bool(self.causal) and self.q_len > 1


def store(values: Array, storage: str) -> Array:
    if storage == "bf16":  # as bits, since NumPy has no such type
        return ((values.view(np.uint32) + 0x8000) >> 16).astype(np.uint16)
    if storage != "q8_0":
        return values.astype(np.float16 if storage == "f16" else np.float32)
    blocks = values.reshape(*values.shape[:-1], -1, 32)
    scales = (np.abs(blocks).max(-1, keepdims=True) / 127).astype(np.float16)
    packed = np.concatenate([scales.view(np.int8), np.rint(blocks / scales).astype(np.int8)], -1)
    return packed.reshape(*values.shape[:-1], -1)


class Problem:
    def __init__(self, case: Case, threads: int) -> None:
        self.case, self.threads = case, threads
        draw = np.random.default_rng(1).standard_normal
        self.q = draw((case.batch, case.q_heads, case.q_len, case.head_dim), np.float32)
        k, v = draw((2, case.batch, case.kv_heads, case.kv_len, case.head_dim), np.float32)
        scores = k[-1, -1].astype(np.float64) @ self.q[-1, -1, -1] / math.sqrt(case.head_dim)
        self.last_row = np.exp(scores) @ v[-1, -1] / np.exp(scores).sum()
        k, v = store(k, case.storage), store(v, case.storage)
        self.copies = math.ceil(COLD_BYTES / (2 * k.nbytes)) if case.q_len == 1 else 1
        self.k, self.v = (np.repeat(tensor[None], self.copies, 0) for tensor in (k, v))

    def foldings(self) -> Iterator[Array]:
        """Q as it is and, where no mask forbids it, with a group's heads passed off as more queries."""
        case = self.case
        counts = {case.q_heads, case.kv_heads, math.lcm(case.kv_heads, self.threads)}
        for heads in [case.q_heads] if case.masked else sorted(counts):
            if case.q_heads % heads == 0:
                yield self.q.reshape(case.batch, heads, -1, case.head_dim)

    def seconds(self, attend: Attend) -> float:
        last_row = attend(0)[-1, -1, -1]
        if not np.abs(last_row - self.last_row).max() < TOLERANCE * np.abs(self.last_row).max():
            raise SystemExit("a peer's output is wrong")
        samples: list[float] = []
        while sum(samples) < 0.25 or len(samples) < 3:
            start = time.perf_counter()
            attend((len(samples) + 1) % self.copies)
            samples.append(time.perf_counter() - start)
        return statistics.median(samples)


def pytorch(problem: Problem) -> Arrangements:
    import torch

    torch.set_num_threads(problem.threads)
    keys, values = torch.from_numpy(problem.k), torch.from_numpy(problem.v)
    if problem.case.storage == "bf16":
        keys, values = keys.view(torch.bfloat16), values.view(torch.bfloat16)

    def fused(q: Any, k: Any, v: Any) -> Any:
        attention = torch.nn.functional.scaled_dot_product_attention
        return attention(q, k, v, is_causal=problem.case.masked, enable_gqa=True)

    def unfused(q: Any, k: Any, v: Any) -> Any:
        return (q / math.sqrt(q.shape[-1]) @ k.mT).softmax(-1) @ v

    def arrange(method: Callable[[Any, Any, Any], Any], q: Any) -> Attend:
        def attend(copy: int) -> Any:
            out = method(q, keys[copy].to(q.dtype), values[copy].to(q.dtype))
            return (out[-1:, -1:, -1:].float() if out.dtype == torch.bfloat16 else out).numpy()

        return attend

    for q, dtype in itertools.product(problem.foldings(), {keys.dtype, torch.float32}):
        name = f"{torch.__version__}, {q.shape[1]} heads, {dtype}"
        yield f"{name}, fused", arrange(fused, torch.from_numpy(q).to(dtype))
        if problem.case.q_len == 1 and q.shape[1] == problem.case.kv_heads:
            yield f"{name}, unfused", arrange(unfused, torch.from_numpy(q).to(dtype))


def by_token(tensor: Array) -> Array:
    return np.ascontiguousarray(tensor.swapaxes(1, 2)).reshape(tensor.shape[0], tensor.shape[2], -1)


def onnx_node(problem: Problem, operator: str, q: Array, inputs: dict[str, Any], **attributes: int) -> Attend:
    """A model of one node. An input with five axes has one tensor for each copy of the cache."""
    import onnxruntime
    from onnx import helper

    inputs = {"query": by_token(q).astype(problem.k.dtype)} | inputs
    outputs = {"out": np.empty_like(inputs["query"])}
    outputs |= {f"next_{name}": tensor for name, tensor in inputs.items() if name.startswith("past")}

    def declare(tensors: dict[str, Array]) -> list[Any]:
        kind = helper.np_dtype_to_tensor_dtype
        return [
            helper.make_tensor_value_info(name, kind(x.dtype), x.shape[-4:]) for name, x in tensors.items()
        ]

    node = helper.make_node(operator, list(inputs), list(outputs), domain="com.microsoft", **attributes)
    graph = helper.make_graph([node], operator, declare(inputs), declare(outputs))
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("com.microsoft", 1)], ir_version=10)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = problem.threads, 3
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    bindings = [session.io_binding() for _ in range(problem.copies)]
    for copy, binding in enumerate(bindings):
        for bind, tensors in ((binding.bind_input, inputs), (binding.bind_output, outputs)):
            for name, x in tensors.items():
                bind(name, "cpu", 0, x.dtype.type, x.shape[-4:], (x[copy] if x.ndim == 5 else x).ctypes.data)

    def attend(copy: int) -> Array:
        session.run_with_iobinding(bindings[copy])
        return outputs["out"].reshape(*inputs["query"].shape[:2], q.shape[1], -1).swapaxes(1, 2)

    return attend


def onnx_runtime(problem: Problem) -> Arrangements:
    from onnxruntime import __version__

    case = problem.case
    grouped = {
        "key": by_token(problem.k[0, :, :, -case.q_len :]),
        "value": by_token(problem.v[0, :, :, -case.q_len :]),
        "past_key": problem.k,
        "past_value": problem.v,
        "last_positions": np.full(case.batch, case.kv_len - 1, np.int32),
        "length": np.array([case.kv_len], np.int32),
    }
    for name, disabled in (("fused", "0"), ("unfused", "1")):
        os.environ.update(ORT_DISABLE_FLASH_ATTENTION=disabled, ORT_GQA_DISABLE_FLASH_ATTENTION=disabled)
        if case.causal:
            heads = {"num_heads": case.q_heads, "kv_num_heads": case.kv_heads}
            attend = onnx_node(problem, "GroupQueryAttention", problem.q, grouped, **heads)
            yield f"{__version__}, grouped, {name}", attend
        if not case.masked:
            q, cache = next(problem.foldings()), {"key": problem.k, "value": problem.v}
            attend = onnx_node(problem, "MultiHeadAttention", q, cache, num_heads=case.kv_heads)
            yield f"{__version__}, multi-head, {name}", attend


class Ggml:
    """A ggml context whose tensors and graphs live in one NumPy buffer."""

    class Parameters(ctypes.Structure):
        _fields_ = (("size", ctypes.c_size_t), ("memory", ctypes.c_void_p), ("no_alloc", ctypes.c_bool))

    def __init__(self, problem: Problem) -> None:
        self.library = ctypes.CDLL(os.environ["GGML_CPU_LIBRARY"])
        self.memory = np.empty(problem.k.nbytes * 2 + (1 << 30), np.uint8)
        self.context = self.call("init", self.Parameters(self.memory.nbytes, self.memory.ctypes.data, False))
        self.backend = self.call("backend_cpu_init")
        self.call("backend_cpu_set_n_threads", self.backend, problem.threads)

    def call(self, name: str, *arguments: Any) -> ctypes.c_void_p:
        function = getattr(self.library, f"ggml_{name}")
        function.restype = ctypes.c_void_p
        widened = {int: ctypes.c_int64, float: ctypes.c_float}
        return ctypes.c_void_p(
            function(*(widened[type(x)](x) if type(x) in widened else x for x in arguments))
        )

    def op(self, name: str, *arguments: Any) -> ctypes.c_void_p:
        return self.call(name, self.context, *arguments)

    def view(self, tensor: ctypes.c_void_p, dtype: Any, shape: tuple[int, ...]) -> Array:
        offset = (self.call("get_data", tensor).value or 0) - self.memory.ctypes.data
        return np.ndarray(shape, dtype, self.memory, offset)

    def tensor(self, x: Array) -> ctypes.c_void_p:
        kind, columns = {4: (0, x.shape[3]), 2: (1, x.shape[3]), 1: (8, x.shape[3] // 34 * 32)}[x.itemsize]
        tensor = self.op("new_tensor_4d", kind, columns, *x.shape[2::-1])
        self.view(tensor, x.dtype, x.shape)[...] = x
        return tensor


def ggml_graphs(problem: Problem, q: Array, fused: bool) -> Attend:
    case, g = problem.case, Ggml(problem)
    scale, queries = 1 / math.sqrt(case.head_dim), g.tensor(q)
    mask = None
    if case.masked:
        hidden = np.triu(np.full((1, 1, case.q_len, case.kv_len), -np.inf), 1)
        mask = g.tensor(hidden.astype(np.float16 if fused else np.float32))
    graphs = []
    for k, v in zip(problem.k, problem.v, strict=True):
        if fused:
            out = g.op("flash_attn_ext", queries, g.tensor(k), g.tensor(v), mask, scale, 0.0, 0.0)
        else:
            weights = g.op("soft_max_ext_inplace", g.op("mul_mat", g.tensor(k), queries), mask, scale, 0.0)
            out = g.op("mul_mat", g.tensor(v.swapaxes(2, 3)), weights)
        graph = g.op("new_graph")
        g.call("build_forward_expand", graph, out)
        result = g.view(out, np.float32, q.swapaxes(1, 2).shape if fused else q.shape)
        graphs.append((graph, result.swapaxes(1, 2) if fused else result))

    def attend(copy: int) -> Array:
        g.call("backend_graph_compute", g.backend, graphs[copy][0])
        return graphs[copy][1]

    return attend


def ggml(problem: Problem) -> Arrangements:
    for q in problem.foldings():
        yield f"{q.shape[1]} heads, fused", ggml_graphs(problem, q, True)
        if problem.case.storage != "q8_0":  # its V cannot be transposed
            yield f"{q.shape[1]} heads, unfused", ggml_graphs(problem, q, False)


PEERS = {"PyTorch": pytorch, "ONNX Runtime": onnx_runtime, "ggml": ggml}


def builds() -> dict[str, str]:
    """Each peer's version, and the instructions that it was built for or has chosen."""
    import onnxruntime
    import torch

    library = ctypes.CDLL(os.environ["GGML_CPU_LIBRARY"])
    library.ggml_version.restype = ctypes.c_char_p
    known = ("avx2", "avx512", "avx512_vnni", "avx512_bf16", "amx_int8", "neon", "dotprod", "llamafile")
    features = [name for name in known if getattr(library, f"ggml_cpu_has_{name}")()]
    return {
        "PyTorch": f"{torch.__version__} ({torch.backends.cpu.get_cpu_capability().lower()})",
        "ONNX Runtime": onnxruntime.__version__,
        "ggml": f"{library.ggml_version().decode()} ({', '.join(features)})",
    }


def main() -> None:
    if sys.argv[1:] == ["builds"]:
        print(json.dumps(builds()))
        return
    peer, threads, fields = sys.argv[1:]
    problem = Problem(Case(*json.loads(fields)), int(threads))
    print(json.dumps(min((problem.seconds(attend), name) for name, attend in PEERS[peer](problem))))


if __name__ == "__main__":
    main()
