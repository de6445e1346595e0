// A workgroup for each part of each token. Argument: the size of a part.

@group(0) @binding(1) var<storage, read> inputs: array<Run>;
@group(0) @binding(2) var<storage, read> weights: array<Run>;
@group(0) @binding(3) var<storage, read_write> out: array<Run>;

const GATHERERS = 16u;
var<workgroup> squares: array<f32, THREADS>;
var<workgroup> gathered: array<f32, GATHERERS>;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>,
        @builtin(local_invocation_index) thread: u32) {
    let place = locate(group, groups);
    if place.idle { return; }
    let runs = grid.arguments.x / RUN_VALUES;
    let start = cell_of(place).x * runs;

    var own = Run();
    for (var i = thread; i < runs; i += THREADS) { own += inputs[start + i] * inputs[start + i]; }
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
    for (var i = thread; i < runs; i += THREADS) { out[start + i] = inputs[start + i] * scale * weights[i]; }
}

