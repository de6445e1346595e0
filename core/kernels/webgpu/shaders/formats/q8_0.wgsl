fn load(row_start: u32, index: u32) -> Piece {
    let block = row_start + 34u * index;
    let scale = vec2(scale_with(block + 1u));
    let signs = vec4(0x80808080u); // flipping them adds 128
    return Piece(sixteen_after(block + 1u) ^ signs, sixteen_after(block + 17u) ^ signs, scale, -128.0 * scale);
}

fn column(index: u32, run: u32) -> u32 {
    return 8u * index + run;
}

