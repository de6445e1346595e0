fn generate(quad: u32) -> Stored {
    let bits = hash(4u * quad + ZERO_TO_THREE) >> vec4(32u - BITS);
    return narrow((vec4<f32>(bits) * (1.0 / f32(1u << (BITS - 1u))) - 1.0) * amplitude());
}
