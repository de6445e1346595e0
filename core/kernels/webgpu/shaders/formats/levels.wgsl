// What the quantised formats share (see blocks.h). A piece is two sixteens of levels, a byte each, and a value is its
// level times a scale, plus an offset. The format's own file defines `load` and `column`.
struct Piece {
    low: vec4<u32>,
    high: vec4<u32>,
    scales: vec2<f32>,
    offsets: vec2<f32>,
}

const RUNS = 8u;

fn widen(piece: Piece, run: u32) -> Run {
    let word = select(piece.low, piece.high, run >= 4u)[run % 4u];
    let levels = vec4<f32>((vec4(word) >> (8u * ZERO_TO_THREE)) & vec4(0xffu));
    return levels * piece.scales[run / 4u] + piece.offsets[run / 4u];
}

// Of each of sixteen bytes, the bits of `mask` from bit `first` on.
fn bits_of(bytes: vec4<u32>, first: u32, mask: u32) -> vec4<u32> {
    return (bytes >> vec4(first)) & vec4(mask * 0x01010101u);
}

// Bit i of `bits` becomes the fifth bit of byte i of sixteen.
fn spread_fifths(bits: u32) -> vec4<u32> {
    let fours = (vec4(bits) >> (4u * ZERO_TO_THREE)) & vec4(15u);
    return (fours * 0x02040810u) & vec4(0x10101010u);
}

