// A thread for each element of an output. The next file defines `element(token, index)`. Argument: the node's parts.

const INPUT = 0u;
const SECOND = 1u;
const THIRD = 2u;
const OUT = 3u;
@group(0) @binding(1) var<storage, read> inputs: array<f32>;
@group(0) @binding(2) var<storage, read> seconds: array<f32>;
@group(0) @binding(3) var<storage, read> thirds: array<f32>;
@group(0) @binding(4) var<storage, read_write> out: array<f32>;

fn input(token: u32, index: u32) -> f32 {
    return inputs[token * width_of(INPUT) + index];
}

fn second(token: u32, index: u32, absent: f32) -> f32 {
    if width_of(SECOND) == 0u { return absent; }
    return seconds[token * width_of(SECOND) + index];
}

fn third(token: u32, index: u32, absent: f32) -> f32 {
    if width_of(THIRD) == 0u { return absent; }
    return thirds[token * width_of(THIRD) + index];
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>,
        @builtin(local_invocation_index) thread: u32) {
    _ = thirds[0]; // a binding that a shader never names is dropped from its layout
    let place = locate(group, groups);
    let index = cell_of(place).x * THREADS + thread;
    if place.idle || index >= width_of(OUT) { return; }
    let token = cell_of(place).y;
    out[token * width_of(OUT) + index] = element(token, index);
}

