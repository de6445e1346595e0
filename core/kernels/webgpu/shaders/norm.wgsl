// A cell for each part of each token. A norm is all waiting, so each workgroup of the cell sums the whole part, four
// loads at a time, and then scales only its own share. Argument: the size of a part.

@group(0) @binding(1) var<storage, read> inputs: array<Run>;
@group(0) @binding(2) var<storage, read> weights: array<Run>;
@group(0) @binding(3) var<storage, read_write> out: array<Run>;

const GATHERERS = 16u;
var<workgroup> squares: array<f32, THREADS>;
var<workgroup> gathered: array<f32, GATHERERS>;

fn squared(start: u32, index: u32, runs: u32) -> Run {
    let values = inputs[start + min(index, runs - 1u)];
    return select(Run(), values * values, index < runs);
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>,
        @builtin(local_invocation_index) thread: u32) {
    let place = locate(group, groups);
    if place.idle { return; }
    let runs = grid.arguments.x / RUN_VALUES;
    let start = cell_of(place).x * runs;

    var own = Run();
    for (var i = thread; i < runs; i += 4u * THREADS) {
        own += (squared(start, i, runs) + squared(start, i + THREADS, runs)) +
            (squared(start, i + 2u * THREADS, runs) + squared(start, i + 3u * THREADS, runs));
    }
    squares[thread] = total(own);
    workgroupBarrier();
    if thread < GATHERERS {
        var some = 0.0;
        for (var i = thread; i < THREADS; i += GATHERERS) { some += squares[i]; }
        gathered[thread] = some;
    }
    workgroupBarrier();
    var sum = 0.0;
    for (var i = 0u; i < GATHERERS; i++) { sum += gathered[i]; }

    let scale = inverseSqrt(sum / f32(grid.arguments.x) + EPSILON);
    for (var i = place.block * THREADS + thread; i < runs; i += grid.blocks * THREADS) {
        out[start + i] = inputs[start + i] * scale * weights[i];
    }
}

