@group(0) @binding(1) var<storage, read> weights: array<u32>;

fn load(row_start: u32, index: u32) -> Piece {
    let block = row_start / 4u + 5u * index;
    let floats = unpack2x16float(weights[block]);
    let nibbles = vec4(weights[block + 1u], weights[block + 2u], weights[block + 3u], weights[block + 4u]);
    return Piece(bits_of(nibbles, 0u, 15u), bits_of(nibbles, 4u, 15u), floats.xx, floats.yy);
}

fn column(index: u32, run: u32) -> u32 {
    return 8u * index + run;
}
