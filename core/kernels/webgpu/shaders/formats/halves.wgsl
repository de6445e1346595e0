// Floats of 16 bits, eight to a piece. The format's own file defines `widen`.
@group(0) @binding(1) var<storage, read> weights: array<Piece>;

alias Piece = vec4<u32>;
const RUNS = 2u;

fn load(row_start: u32, index: u32) -> Piece {
    return weights[row_start / 16u + index];
}

fn column(index: u32, run: u32) -> u32 {
    return 2u * index + run;
}
