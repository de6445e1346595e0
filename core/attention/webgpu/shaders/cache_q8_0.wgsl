// Reads K and V of q8_0. A block is an f16 scale and 32 signed bytes, so every other one starts inside a word,
// and they are loaded by words.

@group(0) @binding(1u + K) var<storage> k: array<u32>;
@group(0) @binding(1u + V) var<storage> v: array<u32>;

// The addresses of a quad's scale and of its first byte.
fn find_quad(row: u32, quad: u32) -> vec2<u32> {
    let block = row + 34u * (quad >> 3u);
    return vec2(block, block + 2u + 4u * (quad & 7u));
}

// The word's other half is dropped first, since as an f16 it may be no number.
fn scale_in(word: u32, address: u32) -> f32 {
    return unpack2x16float((word >> (8u * (address & 2u))) & 0xffffu).x;
}

// The four bytes from `address` on, which is in the word `low`.
fn bytes_in(low: u32, high: u32, address: u32) -> vec4<f32> {
    let word = select(low, (low >> 16u) | (high << 16u), (address & 2u) != 0u);
    return vec4<f32>(bitcast<vec4<i32>>(vec4(word) << vec4(24u, 16u, 8u, 0u)) >> vec4(24u));
}

fn key_quad(row: u32, quad: u32) -> vec4<f32> {
    let at = find_quad(row, quad);
    return scale_in(k[at.x >> 2u], at.x) * bytes_in(k[at.y >> 2u], k[(at.y + 2u) >> 2u], at.y);
}

fn value_quad(row: u32, quad: u32) -> vec4<f32> {
    let at = find_quad(row, quad);
    return scale_in(v[at.x >> 2u], at.x) * bytes_in(v[at.y >> 2u], v[(at.y + 2u) >> 2u], at.y);
}

// The words that hold an octet's scale, and then its bytes.
fn octet_words(at: vec2<u32>) -> vec4<u32> {
    return (at.xyyy + vec4(0u, 0u, 4u, 6u)) >> vec4(2u);
}

fn widen_octet(words: vec4<u32>, at: vec2<u32>) -> Octet {
    return scale_in(words.x, at.x) * Octet(bytes_in(words.y, words.z, at.y), bytes_in(words.z, words.w, at.y));
}

fn key_octet(row: u32, octet: u32) -> Octet {
    let at = find_quad(row, 2u * octet);
    let words = octet_words(at);
    return widen_octet(vec4(k[words.x], k[words.y], k[words.z], k[words.w]), at);
}

fn value_octet(row: u32, octet: u32) -> Octet {
    let at = find_quad(row, 2u * octet);
    let words = octet_words(at);
    return widen_octet(vec4(v[words.x], v[words.y], v[words.z], v[words.w]), at);
}

