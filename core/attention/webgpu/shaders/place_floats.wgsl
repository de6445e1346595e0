@group(0) @binding(1u + TO) var<storage, read_write> placed: array<u32>;

const WORD_ELEMENTS = 16u / STORED_BYTES;

fn store_row(place: Place, row: u32, thread: u32) {
    for (var word = thread; word * WORD_ELEMENTS < grid.arguments.x; word += THREADS) {
        var values = vec4(rounded(turned(place, word * WORD_ELEMENTS)), 0.0, 0.0, 0.0);
        if WORD_ELEMENTS == 2u { values.y = rounded(turned(place, 2u * word + 1u)); }
        placed[row / 4u + word] = bitcast<u32>(narrow(values).x);
    }
}
