// Reads what scores are made of: Q, K and the addends. A row is given by its address.

const Q = 2u;
const K = 3u;
const ADDENDS = 4u;
@group(0) @binding(1u + Q) var<storage> q: array<vec4<f32>>;
@group(0) @binding(1u + K) var<storage> k: array<Stored>;
@group(0) @binding(1u + ADDENDS) var<storage> first_addend: array<f32>;
@group(0) @binding(2u + ADDENDS) var<storage> second_addend: array<f32>;

// Scaled already.
fn query_quad(row: u32, quad: u32) -> vec4<f32> {
    let at = (row >> 4u) + quad;
    let scale = bitcast<f32>(grid.arguments.z);
    if Q_ALIGNED { return q[at] * scale; }
    return realign(q[at], q[at + 1u], row >> 2u, HEAD_DIM - 4u * quad) * scale;
}

fn key_quad(row: u32, quad: u32) -> vec4<f32> {
    let at = (row >> STORED_SHIFT) + quad;
    if K_ALIGNED { return widen(k[at]); }
    return realign(widen(k[at]), widen(k[at + 1u]), row >> (STORED_SHIFT - 2u), HEAD_DIM - 4u * quad);
}

// Only minus infinity hides a key. A row of the lowest finite numbers still has a softmax.
fn add_finite(score: vec4<f32>, addend: vec4<f32>) -> vec4<f32> {
    let hidden = (bitcast<vec4<u32>>(addend) == vec4(0xff800000u)) | (score == MASKED);
    return select(score + max(addend, MASKED / 4.0), MASKED, hidden);
}

// One key's scores, for four pairs of a head and a query, with the addends applied.
fn with_addends(product: vec4<f32>, place: Place, heads: vec4<u32>, queries: vec4<u32>, key: u32) -> vec4<f32> {
    var score = product;
    if HAS_ADDEND.x {
        let at = row_starts(ADDENDS, place, heads, queries) / 4u + key;
        score = add_finite(score, vec4(first_addend[at.x], first_addend[at.y], first_addend[at.z], first_addend[at.w]));
    }
    if HAS_ADDEND.y {
        let at = row_starts(ADDENDS + 1u, place, heads, queries) / 4u + key;
        score = add_finite(score, vec4(second_addend[at.x], second_addend[at.y], second_addend[at.z], second_addend[at.w]));
    }
    return score;
}

