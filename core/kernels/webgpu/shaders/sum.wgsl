// The third operand is the picks: their slots, then their weights.
fn element(token: u32, index: u32) -> f32 {
    let parts = width_of(INPUT) / width_of(OUT);
    var sum = second(token, index, 0.0);
    for (var part = 0u; part < parts; part++) {
        sum += input(token, part * width_of(OUT) + index) * third(token, parts + part, 1.0);
    }
    return sum;
}
