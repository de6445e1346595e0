// Fills a buffer with the numbers of pt_gpu_random_at. Arguments: the seed, the amplitude, the count of quads.

@group(0) @binding(1) var<storage, read_write> out: array<Stored>;

fn random(index: vec4<u32>) -> vec4<f32> {
    var x = index + grid.arguments.x * 0x9e3779b9u;
    x = (x ^ (x >> vec4(16u))) * 0x7feb352du;
    x = (x ^ (x >> vec4(15u))) * 0x846ca68bu;
    let unit = vec4<f32>(x >> vec4(32u - BITS)) * (1.0 / f32(1u << (BITS - 1u))) - 1.0;
    return unit * bitcast<f32>(grid.arguments.y);
}

@compute @workgroup_size(64)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>,
        @builtin(local_invocation_index) thread: u32) {
    let place = locate(group, groups);
    if place.idle { return; }
    let first = (grid.origin.x + place.cell.x) * CELL_QUADS;
    let start = cell_start(0u, place) / STORED_BYTES;
    for (var quad = thread; quad < min(CELL_QUADS, grid.arguments.z - first); quad += 64u) {
        out[start + quad] = narrow(random(4u * (first + quad) + ZERO_TO_THREE));
    }
}
