@group(0) @binding(1) var<storage, read> weights: array<vec2<u32>>;

fn load(row_start: u32, index: u32) -> Piece {
    let block = row_start / 8u + 3u * index;
    let head = weights[block];
    let floats = unpack2x16float(head.x);
    let nibbles = vec4(weights[block + 1u], weights[block + 2u]);
    return Piece(bits_of(nibbles, 0u, 15u) | spread_fifths(head.y),
                 bits_of(nibbles, 4u, 15u) | spread_fifths(head.y >> 16u), floats.xx, floats.yy);
}

fn column(index: u32, run: u32) -> u32 {
    return 8u * index + run;
}

