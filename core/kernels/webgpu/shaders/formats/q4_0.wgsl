fn load(row_start: u32, index: u32) -> Piece {
    let block = row_start + 18u * index;
    let scale = vec2(scale_with(block + 1u));
    let nibbles = sixteen_after(block + 1u);
    return Piece(bits_of(nibbles, 0u, 15u), bits_of(nibbles, 4u, 15u), scale, -8.0 * scale);
}

fn column(index: u32, run: u32) -> u32 {
    return 8u * index + run;
}

