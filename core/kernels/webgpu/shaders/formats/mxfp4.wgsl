// Each byte's E2M1 nibble becomes twice its value, plus 12. Its magnitudes 0 to 7 stand for 0, 1, 2, 3, 4, 6, 8 and 12.
fn levels_of(nibbles: vec4<u32>) -> vec4<u32> {
    let large = bits_of(nibbles, 2u, 1u);
    let largest = large & (nibbles >> vec4(1u)) & nibbles;
    let doubled = bits_of(nibbles, 0u, 7u) + (nibbles & (3u * large)) + 2u * largest;
    let negative = 255u * bits_of(nibbles, 3u, 1u);
    return 0x0c0c0c0cu + doubled - 2u * (doubled & negative);
}

fn load(row_start: u32, index: u32) -> Piece {
    let block = row_start + 17u * index;
    let exponent = (weights[block / 4u] >> (block % 4u * 8u)) & 0xffu;
    let scale = vec2(ldexp(1.0f, i32(exponent) - 128));
    let nibbles = sixteen_after(block);
    return Piece(levels_of(nibbles), levels_of(nibbles >> vec4(4u)), scale, -12.0 * scale);
}

fn column(index: u32, run: u32) -> u32 {
    return 8u * index + run;
}

