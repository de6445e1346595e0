// Reads a cell of memory in coalesced 16-byte loads. Each thread writes the sum of what it read.

@group(0) @binding(1) var<storage> data: array<vec4<f32>>;
@group(0) @binding(2) var<storage, read_write> out: array<f32>;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>,
        @builtin(local_invocation_index) thread: u32) {
    let place = locate(group, groups);
    if place.idle { return; }
    let start = cell_start(0u, place) / 16u + thread;
    var sum = vec4(0.0);
    for (var load = 0u; load < LOADS; load += 4u) {
        let at = start + (load + ZERO_TO_THREE) * THREADS;
        sum += (data[at.x] + data[at.y]) + (data[at.z] + data[at.w]);
    }
    out[cell_start(1u, place) / 4u + thread] = dot(sum, vec4(1.0));
}
