// To the nearest, and a tie to the even one.
fn pack(index: u32) -> u32 {
    let wide = bitcast<u32>(source(index));
    let bits = (wide + 0x7fffu + ((wide >> 16u) & 1u)) >> 16u;
    report(index, bitcast<f32>(bits << 16u));
    return bits;
}
