// Reads what scores are made of, besides K: Q and the addends. A row is given by its address.

const Q = 2u;
const ADDENDS = 4u;
@group(0) @binding(1u + Q) var<storage> q: array<vec4<f32>>;
// The bits of f32s, which may be infinite.
@group(0) @binding(1u + ADDENDS) var<storage> first_addend: array<u32>;
@group(0) @binding(2u + ADDENDS) var<storage> second_addend: array<u32>;

const SIGN_BIT = vec4(0x80000000u);
const MINUS_INFINITY_BITS = vec4(0xff800000u);
const LARGEST_ADDEND_BITS = vec4(0x7d800000u); // 2^124, so that a score with two keeps the bound of softmax.wgsl

// Scaled already.
fn query_quad(row: u32, quad: u32) -> vec4<f32> {
    let at = (row >> 4u) + quad;
    let scale = bitcast<f32>(grid.arguments.z);
    if Q_ALIGNED { return q[at] * scale; }
    return realign(q[at], q[at + 1u], row >> 2u, HEAD_DIM - 4u * quad) * scale;
}

// Only minus infinity hides a key. A row of the lowest finite numbers still has a softmax.
fn add_addend(score: vec4<f32>, bits: vec4<u32>) -> vec4<f32> {
    let addend = bitcast<vec4<f32>>((bits & SIGN_BIT) | min(bits & ~SIGN_BIT, LARGEST_ADDEND_BITS));
    return select(score + addend, MASKED, (bits == MINUS_INFINITY_BITS) | (score == MASKED));
}

// One key's scores, for four pairs of a head and a query, with the addends applied.
fn with_addends(product: vec4<f32>, place: Place, heads: vec4<u32>, queries: vec4<u32>, key: u32) -> vec4<f32> {
    var score = product;
    if HAS_ADDEND.x {
        let at = row_starts(ADDENDS, place, heads, queries) / 4u + key;
        score = add_addend(score, vec4(first_addend[at.x], first_addend[at.y], first_addend[at.z], first_addend[at.w]));
    }
    if HAS_ADDEND.y {
        let at = row_starts(ADDENDS + 1u, place, heads, queries) / 4u + key;
        score = add_addend(score, vec4(second_addend[at.x], second_addend[at.y], second_addend[at.z], second_addend[at.w]));
    }
    return score;
}

