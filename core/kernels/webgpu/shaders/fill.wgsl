// Writes what pt_seeded_fill does. Arguments: the seed, the number of the buffer's first quad in its matrix and in the
// pattern, and the count of quads.

@group(0) @binding(1) var<storage, read_write> out: array<vec4<u32>>;
@group(0) @binding(2) var<storage, read> pattern: array<vec4<u32>>; // a row to keep, and a row to set

fn hash(words: vec4<u32>) -> vec4<u32> {
    var x = words + grid.arguments.x * 0x9e3779b9u;
    x = (x ^ (x >> vec4(16u))) * 0x7feb352du;
    x = (x ^ (x >> vec4(15u))) * 0x846ca68bu;
    return x ^ (x >> vec4(16u));
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>,
        @builtin(local_invocation_index) thread: u32) {
    let place = locate(group, groups);
    if place.idle { return; }
    let cell_quads = grid.views[0].strides.x / 16u;
    let first = cell_of(place).x * cell_quads;
    let start = cell_start(0u, place) / 16u;
    let period = grid.views[1].row / 16u;
    for (var quad = thread; quad < min(cell_quads, grid.arguments.w - first); quad += THREADS) {
        let phase = (grid.arguments.z + first + quad) % period;
        let bits = hash(4u * (grid.arguments.y + first + quad) + ZERO_TO_THREE);
        out[start + quad] = (bits & pattern[phase]) | pattern[period + phase];
    }
}
