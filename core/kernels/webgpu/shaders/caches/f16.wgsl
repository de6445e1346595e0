fn pack(index: u32) -> u32 {
    let bits = pack2x16float(vec2(source(index), 0.0));
    report(index, widen_f16(bits));
    return bits;
}
