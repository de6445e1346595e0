// What q4_k and q5_k share. A block is eight pieces, each 16 bytes of nibbles: half of each of two groups.
@group(0) @binding(1) var<storage, read> weights: array<vec4<u32>>;

// `head` is the block's first 16 bytes.
fn scaled(head: vec4<u32>, index: u32, low: vec4<u32>, high: vec4<u32>) -> Piece {
    // A byte for each of four groups: the factors of the scale, and those of the offset.
    var factors = head.yz & vec2(0x3f3f3f3fu);
    if index % 8u >= 4u {
        factors = ((head.ww >> vec2(0u, 4u)) & vec2(0x0f0f0f0fu)) | ((head.yz >> vec2(2u)) & vec2(0x30303030u));
    }
    let own = vec4<f32>((factors.xxyy >> ((index & 2u) * 8u + vec4(0u, 8u, 0u, 8u))) & vec4(63u));
    let floats = unpack2x16float(head.x);
    return Piece(low, high, floats.x * own.xy, -floats.y * own.zw);
}

fn column(index: u32, run: u32) -> u32 {
    return index / 2u * 16u + run / 4u * 8u + index % 2u * 4u + run % 4u;
}

