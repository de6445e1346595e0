// Quantises a row to the very bytes that pt_storage_pack gives: one step more or less in a new token's V would
// pass a benchmark's tolerance. A block is 17 halves of a word: its scale, then pairs of bytes.

// A row may share its first or last word with a neighbour, which another workgroup writes.
@group(0) @binding(1u + TO) var<storage, read_write> placed: array<atomic<u32>>;

var<workgroup> largest: array<f32, THREADS>; // magnitude in each block

// a / b to the nearest, for 0 <= a and 0 < b, by long division. WGSL's own may be off by 2.5 in the last place.
fn divide(a: f32, b: f32) -> f32 {
    let bits = bitcast<vec2<u32>>(vec2(a, b));
    let digits = (bits & vec2(0x7fffffu)) | vec2(0x800000u);
    let borrow = u32(digits.x < digits.y);
    var rest = (digits.x << borrow) - digits.y;
    var quotient = 1u;
    for (var byte = 0u; byte < 3u; byte++) {
        quotient = (quotient << 8u) | ((rest << 8u) / digits.y);
        rest = (rest << 8u) % digits.y;
    }
    let exponent = i32(bits.x >> 23u) - i32(bits.y >> 23u) - i32(borrow) + 127;
    if exponent <= 0 || a == 0.0 { return 0.0; }
    return bitcast<f32>((u32(exponent - 1) << 23u) + ((quotient + 1u) >> 1u));
}

fn quantised(value: f32, limit: f32) -> u32 {
    return bitcast<u32>(i32(sign(value) * round(divide(abs(value), limit) * 127.0))) & 0xffu;
}

fn half_of_row(place: Place, half: u32) -> u32 {
    let limit = largest[half / 17u];
    if half % 17u == 0u { return pack2x16float(vec2(rounded(divide(limit, 127.0)), 0.0)); }
    let element = half / 17u * 32u + 2u * (half % 17u - 1u);
    return quantised(turned(place, element), limit) | (quantised(turned(place, element + 1u), limit) << 8u);
}

fn store_row(place: Place, row: u32, thread: u32) {
    let blocks = grid.arguments.x / 32u;
    if thread < blocks {
        var limit = 0.0;
        for (var i = 0u; i < 32u; i++) { limit = max(limit, abs(turned(place, 32u * thread + i))); }
        largest[thread] = limit;
    }
    workgroupBarrier();
    for (var half = thread; half < 17u * blocks; half += THREADS) {
        let address = row + 2u * half;
        let shift = 8u * (address & 2u);
        atomicAnd(&placed[address / 4u], ~(0xffffu << shift));
        atomicOr(&placed[address / 4u], half_of_row(place, half) << shift);
    }
}
