// Merges the parts that the splits leave for one query of one head, and divides by the sum. A part is the
// unnormalised output, then a quad that starts with the maximum and the sum.
// A workgroup takes eight quads of the output, and shares the splits among eight slices of threads.
//
// Cells: query head, query, -, sequence. Argument: the number of splits.

@group(0) @binding(1) var<storage> parts: array<vec4<f32>>;
@group(0) @binding(2) var<storage, read_write> out: array<f32>;

const QUADS = 8u;
const SLICES = 8u;
const V_QUADS = (V_DIM + 3u) / 4u;

struct Part {
    output: vec4<f32>,
    maximum: f32,
    sum: f32,
}

var<workgroup> slices: array<array<Part, QUADS>, SLICES>;

fn merge(a: Part, b: Part) -> Part {
    let scale = rescale_pair(vec2(a.maximum, b.maximum));
    return Part(a.output * scale.x + b.output * scale.y, max(a.maximum, b.maximum), a.sum * scale.x + b.sum * scale.y);
}

@compute @workgroup_size(QUADS, SLICES)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>,
        @builtin(local_invocation_id) local: vec3<u32>) {
    let place = locate(group, groups);
    if place.idle { return; }
    let quad = place.block * QUADS + local.x;
    let start = cell_start(0u, place) / 16u;

    var whole = Part(vec4(0.0), MASKED.x, 0.0);
    for (var split = local.y; split < grid.arguments.x && quad < V_QUADS; split += SLICES) {
        let part = start + split * (V_QUADS + 1u);
        let softmax = parts[part + V_QUADS];
        whole = merge(whole, Part(parts[part + quad], softmax.x, softmax.y));
    }
    slices[local.y][local.x] = whole;
    workgroupBarrier();
    if local.y > 0u { return; }

    for (var slice = 1u; slice < SLICES; slice++) { whole = merge(whole, slices[slice][local.x]); }
    let output = whole.output / divisor(whole.sum);
    let row = cell_start(1u, place) / 4u;
    for (var element = 4u * quad; element < min(4u * quad + 4u, V_DIM); element++) {
        out[row + element] = output[element % 4u];
    }
}
