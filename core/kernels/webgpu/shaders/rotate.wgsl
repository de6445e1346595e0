// The third operand is the angles.
fn element(token: u32, index: u32) -> f32 {
    let turned = width_of(THIRD);
    let kept = width_of(SECOND) / grid.arguments.x;
    let head = index / (kept + turned);
    let within = index % (kept + turned);
    if within < kept { return second(token, head * kept + within, 0.0); }
    let even = (within - kept) & ~1u;
    let pair = vec2(input(token, head * turned + even), input(token, head * turned + even + 1u));
    return turn(pair, vec2(third(token, even, 1.0), third(token, even + 1u, 0.0)))[(within - kept) & 1u];
}
