fn element(token: u32, index: u32) -> f32 {
    return silu(input(token, index / (width_of(OUT) / width_of(INPUT)))) * second(token, index, 1.0);
}
