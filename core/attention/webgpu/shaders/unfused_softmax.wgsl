// The second unfused pass: a workgroup turns one row of scores into weights, in place.
//
// Cells: KV head, query, head in its group, sequence. Argument: the key of a row's first score.

@group(0) @binding(1) var<storage> ranges: array<vec2<u32>>;
@group(0) @binding(2) var<storage, read_write> scores: array<f32>;

const THREADS = 64u;

// Each is a maximum, and the sum of exp(score - maximum).
var<workgroup> by_thread: array<vec2<f32>, THREADS>;
var<workgroup> by_eight: array<vec2<f32>, 8>;

fn merge(a: vec2<f32>, b: vec2<f32>) -> vec2<f32> {
    return vec2(max(a.x, b.x), dot(vec2(a.y, b.y), rescale_pair(vec2(a.x, b.x))));
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>,
        @builtin(local_invocation_index) thread: u32) {
    let place = locate(group, groups);
    if place.idle { return; }
    let seen = ranges[cell_start(0u, place) / 8u];
    if seen.x == seen.y { return; }
    let row = cell_start(1u, place) / 4u + seen - grid.arguments.x;

    var softmax = vec2(MASKED.x, 0.0);
    for (var at = row.x + thread; at < row.y; at += THREADS) { softmax = merge(softmax, vec2(scores[at], 1.0)); }
    by_thread[thread] = softmax;
    workgroupBarrier();
    if thread < 8u {
        for (var other = thread + 8u; other < THREADS; other += 8u) { softmax = merge(softmax, by_thread[other]); }
        by_eight[thread] = softmax;
    }
    workgroupBarrier();
    softmax = by_eight[0];
    for (var other = 1u; other < 8u; other++) { softmax = merge(softmax, by_eight[other]); }

    for (var at = row.x + thread; at < row.y; at += THREADS) {
        scores[at] = weight(vec4(scores[at]), softmax.xxxx).x / divisor(softmax.y);
    }
}
