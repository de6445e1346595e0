fn load(row_start: u32, index: u32) -> Piece {
    let block = row_start / 16u + index / 8u * 11u;
    let fifths = weights[block + 1u + index % 2u];
    let nibbles = weights[block + 3u + index % 8u];
    let group = index & 6u;
    return scaled(weights[block], index, bits_of(nibbles, 0u, 15u) | (bits_of(fifths, group, 1u) << vec4(4u)),
                  bits_of(nibbles, 4u, 15u) | (bits_of(fifths, group + 1u, 1u) << vec4(4u)));
}

