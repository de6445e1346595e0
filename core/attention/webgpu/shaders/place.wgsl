// Puts one head of one new token where attention will read it, with its bias added and its pairs turned.
// A file for the storage defines `store_row`.
//
// Cells: head, token, sequence. Arguments: the row's width, how much of it turns, flags, the shortest past.

@group(0) @binding(1) var<storage> fresh: array<f32>;
@group(0) @binding(2) var<storage> bias: array<f32>;
@group(0) @binding(3) var<storage> angles: array<f32>;
@group(0) @binding(4) var<storage> pasts: array<u32>;
const FROM = 0u;
const BIAS = 1u;
const ANGLES = 2u;
const PASTS = 3u;
const TO = 4u;

const ADDS_BIAS = 1u;
const INTERLEAVED = 2u;
const RAGGED = 4u;

const THREADS = 64u;

fn has(flag: u32) -> bool {
    return (grid.arguments.z & flag) != 0u;
}

fn biased(place: Place, element: u32) -> f32 {
    let value = fresh[cell_start(FROM, place) / 4u + element];
    if has(ADDS_BIAS) { return value + bias[cell_start(BIAS, place) / 4u + element]; }
    return value;
}

fn turned(place: Place, element: u32) -> f32 {
    let pairs = grid.arguments.y / 2u;
    if element >= 2u * pairs { return biased(place, element); }
    let gap = select(pairs, 1u, has(INTERLEAVED));
    let is_first = element / gap % 2u == 0u;
    let angle = cell_start(ANGLES, place) / 4u + select(element % pairs, element / 2u, has(INTERLEAVED));
    let partner = biased(place, select(element - gap, element + gap, is_first));
    return biased(place, element) * angles[angle] + select(partner, -partner, is_first) * angles[angle + pairs];
}

// To the nearest even, as on the CPU. WGSL lets each GPU round its own way when it narrows.
fn rounded(value: f32) -> f32 {
    if DROPPED_BITS == 0u { return value; }
    let bits = bitcast<u32>(value);
    let dropped = (1u << DROPPED_BITS) - 1u;
    return bitcast<f32>((bits + dropped / 2u + ((bits >> DROPPED_BITS) & 1u)) & ~dropped);
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>,
        @builtin(local_invocation_index) thread: u32) {
    let place = locate(group, groups);
    if place.idle { return; }
    var row = cell_start(TO, place);
    if has(RAGGED) { row += (pasts[cell_start(PASTS, place) / 4u] - grid.arguments.w) * grid.views[TO].row; }
    store_row(place, row, thread);
}

