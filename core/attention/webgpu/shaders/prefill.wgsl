// Flash attention for many queries: an online softmax over tiles of keys, whose scores never leave the workgroup.

const V = 6u;

fn rescaled(outputs: Matrices, by: Vectors) -> Matrices {
    return Matrices(scale_columns(outputs.upper, by.upper), scale_columns(outputs.lower, by.lower));
}

fn attend(work: Work, reach: u32) {
    var maximum = Vectors(MASKED, MASKED);
    var sum = Vectors(); // over this thread's keys alone
    var outputs = Outputs();
    for (var tile = work.any.x; tile < work.any.y; tile += TILE_KEYS) {
        let scores = tile_scores(work, tile);
        let before = maximum;
        maximum = over_team(Vectors(max(before.upper, largest_column(scores.upper)),
                                    max(before.lower, largest_column(scores.lower))), false, reach);
        let rescale = Vectors(weight(before.upper, maximum.upper), weight(before.lower, maximum.lower));
        let weights = Matrices(weights_of(scores.upper, maximum.upper), weights_of(scores.lower, maximum.lower));
        sum = Vectors(sum.upper * rescale.upper + weights.upper * vec4(1.0),
                      sum.lower * rescale.lower + weights.lower * vec4(1.0));
        outputs = add_values(Outputs(rescaled(outputs.left, rescale), rescaled(outputs.right, rescale)), weights, work, tile);
    }
    write_result(outputs, maximum, sum, work, reach);
}
