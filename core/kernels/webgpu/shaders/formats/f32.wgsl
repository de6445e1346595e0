@group(0) @binding(1) var<storage, read> weights: array<Piece>;

alias Piece = vec4<f32>;
const RUNS = 1u;

fn load(row_start: u32, index: u32) -> Piece {
    return weights[row_start / 16u + index];
}

fn widen(piece: Piece, run: u32) -> Run {
    return piece;
}

fn column(index: u32, run: u32) -> u32 {
    return index;
}
