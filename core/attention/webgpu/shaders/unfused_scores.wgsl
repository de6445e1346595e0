// The first unfused pass: writes the scores to memory.

const V = 6u; // never read, and so not bound
@group(0) @binding(1u + RESULT) var<storage, read_write> result: array<f32>;

// Takes [key][row].
fn write_scores(scores: Matrix, work: Work, first_row: u32, tile: u32) {
    let starts = starts_of_rows(RESULT, work, first_row + ZERO_TO_THREE) / 4u;
    let keys = own_keys(tile);
    for (var row = 0u; row < 4u && first_row + row <= work.last_row; row++) {
        for (var key = 0u; key < 4u && keys[key] < work.any.y; key++) { result[starts[row] + keys[key]] = scores[key][row]; }
    }
}

fn attend(work: Work, reach: u32) {
    for (var tile = work.any.x; tile < work.any.y; tile += TILE_KEYS) {
        let scores = tile_scores(work, tile);
        write_scores(scores.upper, work, team_row(work), tile);
        if HAS_LOWER { write_scores(scores.lower, work, team_row(work) + 4u, tile); }
    }
}
