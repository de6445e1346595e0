// Reads K and V of f32, f16 or bf16 a quad at a time, wherever their rows start.

@group(0) @binding(1u + K) var<storage> k: array<Stored>;
@group(0) @binding(1u + V) var<storage> v: array<Stored>;

// Inner loops shift and mask, because not every compiler spares them a division by a constant.
const STORED_SHIFT = select(3u, 4u, STORED_BYTES == 16u);

fn key_quad(row: u32, quad: u32) -> vec4<f32> {
    let at = (row >> STORED_SHIFT) + quad;
    if K_ALIGNED { return widen(k[at]); }
    return realign(widen(k[at]), widen(k[at + 1u]), row >> (STORED_SHIFT - 2u), HEAD_DIM - 4u * quad);
}

fn value_quad(row: u32, quad: u32) -> vec4<f32> {
    let at = (row >> STORED_SHIFT) + quad;
    if V_ALIGNED { return widen(v[at]); }
    return realign(widen(v[at]), widen(v[at + 1u]), row >> (STORED_SHIFT - 2u), V_DIM - 4u * quad);
}

// A row of an odd number of quads repeats its last.
fn key_octet(row: u32, octet: u32) -> Octet {
    return Octet(key_quad(row, 2u * octet), key_quad(row, min(2u * octet + 1u, K_QUADS - 1u)));
}

fn value_octet(row: u32, octet: u32) -> Octet {
    return Octet(value_quad(row, 2u * octet), value_quad(row, min(2u * octet + 1u, V_QUADS - 1u)));
}

