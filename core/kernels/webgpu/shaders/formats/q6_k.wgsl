// A block is eight pieces, each 16 bytes of nibbles: half of groups g and g + 2 of one side of the block.

fn factor_at(at: u32) -> f32 {
    return f32(extractBits(bitcast<i32>(weights[at / 4u]), at % 4u * 8u, 8u));
}

fn load(row_start: u32, index: u32) -> Piece {
    let block = row_start + index / 8u * 210u;
    let side = index / 4u % 2u;
    let nibbles = sixteen(block / 4u + index % 8u * 4u, block % 4u);
    let tops = sixteen(block / 4u + 32u + side * 8u + index % 2u * 4u, block % 4u);
    let factors = block + 192u + side * 8u + index % 4u;
    let scales = scale_with(block + 208u) * vec2(factor_at(factors), factor_at(factors + 4u));
    return Piece(bits_of(nibbles, 0u, 15u) | (bits_of(tops, index & 2u, 3u) << vec4(4u)),
                 bits_of(nibbles, 4u, 15u) | (bits_of(tops, (index & 2u) + 4u, 3u) << vec4(4u)),
                 scales, -32.0 * scales);
}

fn column(index: u32, run: u32) -> u32 {
    return index / 4u * 32u + run / 4u * 16u + index % 4u * 4u + run % 4u;
}

