// Fills a buffer with the numbers of pt_gpu_random_at, an element of `out` at a time, which `generate` makes.
// Arguments: the seed, the amplitude, the count of such elements.

@group(0) @binding(1) var<storage, read_write> out: array<Stored>;

fn hash(index: vec4<u32>) -> vec4<u32> {
    var x = index + grid.arguments.x * 0x9e3779b9u;
    x = (x ^ (x >> vec4(16u))) * 0x7feb352du;
    return (x ^ (x >> vec4(15u))) * 0x846ca68bu;
}

fn amplitude() -> f32 {
    return bitcast<f32>(grid.arguments.y);
}

@compute @workgroup_size(64)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>,
        @builtin(local_invocation_index) thread: u32) {
    let place = locate(group, groups);
    if place.idle { return; }
    let first = (grid.origin.x + place.cell.x) * CELL_UNITS;
    let start = cell_start(0u, place) / STORED_BYTES;
    for (var i = thread; i < min(CELL_UNITS, grid.arguments.z - first); i += 64u) { out[start + i] = generate(first + i); }
}

