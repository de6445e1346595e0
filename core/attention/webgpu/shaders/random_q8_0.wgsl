// A word at a time. A block is 17 halves of a word: its scale, then pairs of bytes.
alias Stored = u32;
const STORED_BYTES = 4u;

fn random_half(half: u32) -> u32 {
    let block = half / 17u;
    let place = half % 17u;
    let hashes = hash(32u * block + 2u * (max(place, 1u) - 1u) + ZERO_TO_THREE).xy;
    if place == 0u { return pack2x16float(vec2(amplitude() * f32(16u - (hashes.x >> 29u)) * (1.0 / 2048.0), 0.0)); }
    var bytes = max(hashes >> vec2(24u), vec2(1u)) ^ vec2(0x80u);
    if place == 1u { bytes.x = select(0x7fu, 0x81u, (hashes.x & 0x10000000u) != 0u); }
    return bytes.x | (bytes.y << 8u);
}

fn generate(word: u32) -> Stored {
    return random_half(2u * word) | (random_half(2u * word + 1u) << 16u);
}
