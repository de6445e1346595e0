fn load(row_start: u32, index: u32) -> Piece {
    let block = row_start + 22u * index;
    let scale = vec2(scale_with(block));
    let nibbles = sixteen_after(block + 5u);
    return Piece(bits_of(nibbles, 0u, 15u) | spread_fifths(half_with(block + 2u)),
                 bits_of(nibbles, 4u, 15u) | spread_fifths(half_with(block + 5u)), scale, -16.0 * scale);
}

fn column(index: u32, run: u32) -> u32 {
    return 8u * index + run;
}

