// The third unfused pass: multiplies the weights in memory by V.

const WEIGHTS = 2u;
const V = 3u; // K is never read, so its view is free
@group(0) @binding(1u + WEIGHTS) var<storage> stored_weights: array<f32>;

fn key_weights(at: vec4<u32>) -> vec4<f32> {
    return vec4(stored_weights[at.x], stored_weights[at.y], stored_weights[at.z], stored_weights[at.w]);
}

// [key][row]
fn read_weights(work: Work, first_row: u32, tile: u32) -> Matrix {
    let rows = quad_of_rows(work, first_row);
    let starts = starts_of_rows(WEIGHTS, work, rows) / 4u;
    let keys = min(own_keys(tile), vec4(work.any.y - 1u));
    let weights = Matrix(key_weights(starts + keys.x), key_weights(starts + keys.y), key_weights(starts + keys.z),
                         key_weights(starts + keys.w));
    return hide_unseen(weights, vec4(0.0), work, rows, tile);
}

fn attend(work: Work, reach: u32) {
    var sum = Vectors();
    var outputs = Outputs();
    for (var tile = work.any.x; tile < work.any.y; tile += TILE_KEYS) {
        var weights = Matrices(read_weights(work, team_row(work), tile), Matrix());
        if HAS_LOWER { weights.lower = read_weights(work, team_row(work) + 4u, tile); }
        sum = Vectors(sum.upper + weights.upper * vec4(1.0), sum.lower + weights.lower * vec4(1.0));
        workgroupBarrier();
        outputs = add_values(outputs, weights, work, tile);
    }
    // The weights are final, so all parts claim the same maximum, and their sums come to 1.
    write_result(outputs, Vectors(), sum, work, reach);
}
