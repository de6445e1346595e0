// An ONNX model of one GroupQueryAttention node. The numbers are those of the fields in onnx.proto.

const INPUTS = ["query", "key", "value", "past_key", "past_value", "seqlens_k", "total_length"];
const OUTPUTS = ["output", "present_key", "present_value"];

const [FLOAT, INT32] = [1, 6];
const INT_ATTRIBUTE = 2;

const varint = (value) => (value < 128 ? [value] : [128 | (value & 127), ...varint(value >> 7)]);

/** Protocol buffers: takes [field, value] pairs, where a value is a number, a string or a message. */
function message(...fields) {
  return fields.flatMap(([field, value]) => {
    if (typeof value === "number") return [...varint(field << 3), ...varint(value)];
    const bytes = typeof value === "string" ? new TextEncoder().encode(value) : value;
    return [...varint((field << 3) | 2), ...varint(bytes.length), ...bytes];
  });
}

function tensor(name) {
  const type = /seqlens|length/.test(name) ? INT32 : FLOAT;
  return message([1, name], [2, message([1, message([1, type])])]);
}

export function attentionModel({ q_heads, kv_heads }) {
  const attribute = (name, value) => [5, message([1, name], [3, value], [20, INT_ATTRIBUTE])];
  const node = message(
    ...INPUTS.map((name) => [1, name]),
    ...OUTPUTS.map((name) => [2, name]),
    [4, "GroupQueryAttention"],
    attribute("num_heads", q_heads),
    attribute("kv_num_heads", kv_heads),
    [7, "com.microsoft"],
  );
  const graph = message(
    [1, node],
    [2, "attention"],
    ...INPUTS.map((name) => [11, tensor(name)]),
    ...OUTPUTS.map((name) => [12, tensor(name)]),
  );
  const opset = (domain, version) => [8, message([1, domain], [2, version])];
  return Uint8Array.from(message([1, 8], [7, graph], opset("", 17), opset("com.microsoft", 1)));
}
