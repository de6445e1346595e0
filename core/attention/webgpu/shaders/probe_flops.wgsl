// Sixteen independent chains of multiply-adds, 128 multiply-adds a turn. Arguments: the turns, and a factor of 1
// that the compiler cannot know. Every multiply-add adds exactly 1 to the result, so none can go missing.

@group(0) @binding(1) var<storage, read_write> out: array<f32>;

fn twice(x: mat4x4<f32>, one: vec4<f32>) -> mat4x4<f32> {
    return mat4x4(fma(fma(x[0], one, one), one, one), fma(fma(x[1], one, one), one, one),
                  fma(fma(x[2], one, one), one, one), fma(fma(x[3], one, one), one, one));
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>,
        @builtin(local_invocation_index) thread: u32) {
    let place = locate(group, groups);
    if place.idle { return; }
    let one = vec4(bitcast<f32>(grid.arguments.y));
    // No two chains start alike, or the compiler would run one for both.
    let start = vec4<f32>(thread + ZERO_TO_THREE);
    var x = mat4x4(start, start + 4.0, start + 8.0, start + 12.0);
    for (var turn = 0u; turn < grid.arguments.x; turn++) {
        x = twice(twice(twice(twice(x, one), one), one), one);
    }
    out[cell_start(0u, place) / 4u + thread] = dot(x * vec4(1.0), vec4(1.0));
}
