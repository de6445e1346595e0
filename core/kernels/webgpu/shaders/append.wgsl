// Stores one head of one new token: its key in the first workgroup of a cell, and its value in the second. A thread
// makes a word. A row may start or end in the middle of one, which it then shares with another workgroup's row.
//
// A file of caches/ defines `pack(index)`, which gives those 16 bits of the row, and calls `report` with the values
// that they hold. Arguments: the new tokens of a sequence; the sizes of a key and a value; and 0.

@group(0) @binding(1) var<storage, read> keys: array<f32>;
@group(0) @binding(2) var<storage, read> values: array<f32>;
@group(0) @binding(3) var<storage, read_write> key_cache: array<atomic<u32>>;
@group(0) @binding(4) var<storage, read_write> value_cache: array<atomic<u32>>;
@group(0) @binding(5) var<storage, read_write> out: array<f32>;

var<private> is_value: bool;
var<private> source_start: u32;
var<private> out_start: u32;

fn source(index: u32) -> f32 {
    if is_value { return values[source_start + index]; }
    return keys[source_start + index];
}

fn report(index: u32, stored: f32) {
    out[out_start + index] = stored;
}

// The 0 keeps a compiler from taking a narrowing and a widening for nothing.
fn widen_f16(bits: u32) -> f32 {
    return unpack2x16float(bits ^ grid.arguments.w).x;
}

fn store(word: u32, bits: u32, mask: u32) {
    if is_value {
        atomicAnd(&value_cache[word], ~mask);
        atomicOr(&value_cache[word], bits);
    } else {
        atomicAnd(&key_cache[word], ~mask);
        atomicOr(&key_cache[word], bits);
    }
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>,
        @builtin(local_invocation_index) thread: u32) {
    let place = locate(group, groups);
    if place.idle { return; }
    let cell = cell_of(place);
    let token = cell.z * grid.arguments.x + cell.x;
    is_value = place.block == 1u;
    let head_start = cell.y * select(grid.arguments.y, grid.arguments.z, is_value);
    source_start = token * width_of(place.block) + head_start;
    out_start = token * width_of(4u) + place.block * width_of(0u) + head_start;

    // In halves of words.
    let first = cell_start(2u + place.block, place) / 2u;
    let end = first + grid.views[2u + place.block].row / 2u;
    for (var word = first / 2u + thread; 2u * word < end; word += THREADS) {
        var bits = 0u;
        var mask = 0u;
        for (var at = max(2u * word, first); at < min(2u * word + 2u, end); at++) {
            bits |= pack(at - first) << (at % 2u * 16u);
            mask |= 0xffffu << (at % 2u * 16u);
        }
        store(word, bits, mask);
    }
}

