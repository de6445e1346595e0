fn load(row_start: u32, index: u32) -> Piece {
    let block = row_start / 16u + index / 8u * 9u;
    let nibbles = weights[block + 1u + index % 8u];
    return scaled(weights[block], index, bits_of(nibbles, 0u, 15u), bits_of(nibbles, 4u, 15u));
}

