// A block is its scale, then 16 pairs of levels.
fn pack(index: u32) -> u32 {
    let block = index / 17u * 32u;
    var largest = 1e-30; // so that a block of zeros divides by something
    for (var i = 0u; i < 32u; i++) { largest = max(largest, abs(source(block + i))); }
    let scale_bits = pack2x16float(vec2(largest / 127.0, 0.0));
    if index % 17u == 0u { return scale_bits; }

    let at = block + 2u * (index % 17u - 1u);
    let levels = round(vec2(source(at), source(at + 1u)) * (127.0 / largest));
    let stored = levels * widen_f16(scale_bits);
    report(at, stored.x);
    report(at + 1u, stored.y);
    let bytes = bitcast<vec2<u32>>(vec2<i32>(levels)) & vec2(0xffu);
    return bytes.x | (bytes.y << 8u);
}
