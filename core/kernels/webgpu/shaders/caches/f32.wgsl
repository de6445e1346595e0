fn pack(index: u32) -> u32 {
    let value = source(index / 2u);
    report(index / 2u, value);
    return extractBits(bitcast<u32>(value), index % 2u * 16u, 16u);
}
