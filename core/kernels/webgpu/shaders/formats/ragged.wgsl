// Floats one at a time, for rows that are not whole loads of 16 bytes.
@group(0) @binding(1) var<storage, read> weights: array<u32>;

alias Piece = f32;
const RUNS = 1u;

fn load(row_start: u32, index: u32) -> Piece {
    if !IS_F16 && !IS_BF16 { return bitcast<f32>(weights[row_start / 4u + index]); }
    let at = row_start / 2u + index;
    let bits = weights[at / 2u] >> (at % 2u * 16u);
    if IS_F16 { return unpack2x16float(bits).x; }
    return bitcast<f32>(bits << 16u);
}

fn widen(piece: Piece, run: u32) -> Run {
    return piece;
}

fn column(index: u32, run: u32) -> u32 {
    return index;
}
