// Reads K and V of f16 or bf16 in loads of 16 bytes. Their rows must start and end on such a boundary.

@group(0) @binding(1u + K) var<storage> k: array<vec4<u32>>;
@group(0) @binding(1u + V) var<storage> v: array<vec4<u32>>;

fn widen_octet(words: vec4<u32>) -> Octet {
    return Octet(widen(words.xy), widen(words.zw));
}

fn key_octet(row: u32, octet: u32) -> Octet {
    return widen_octet(k[(row >> 4u) + octet]);
}

fn value_octet(row: u32, octet: u32) -> Octet {
    return widen_octet(v[(row >> 4u) + octet]);
}

