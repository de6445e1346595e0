// Widens each token's row of a table, a piece to a thread (see product.wgsl). Argument: the pieces in a row.

@group(0) @binding(2) var<storage, read> addends: array<Run>;
@group(0) @binding(3) var<storage, read_write> out: array<Run>;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>,
        @builtin(local_invocation_index) thread: u32) {
    let place = locate(group, groups);
    let index = cell_of(place).x * THREADS + thread;
    if place.idle || index >= grid.arguments.x { return; }
    let token = cell_of(place).y;
    let piece = load(token * grid.views[0].row, index);
    for (var run = 0u; run < RUNS; run++) {
        let at = token * width_of(2u) / RUN_VALUES + column(index, run);
        var values = widen(piece, run);
        if width_of(1u) > 0u { values += addends[at]; }
        out[at] = values;
    }
}

