// Rows of the input times one panel of the weights: 32 columns, which a team of eight threads shares by quads.
// A team takes ROWS rows, 1 or 4. The 16 teams take different rows, or different SLICES of the depth.
//
// Cells: rows, panel. Arguments: the count of rows, the depth in quads.

@group(0) @binding(1) var<storage> input: array<vec4<f32>>;
@group(0) @binding(2) var<storage> weights: array<Stored>;
@group(0) @binding(3) var<storage, read_write> out: array<vec4<f32>>;
const INPUT = 0u;
const WEIGHTS = 1u;
const OUT = 2u;

const QUADS = 8u;
const TEAMS = 16u;
const CELL_ROWS = ROWS * TEAMS / SLICES;

var<workgroup> shares: array<array<mat4x4<f32>, QUADS>, SLICES>;

@compute @workgroup_size(QUADS, TEAMS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>,
        @builtin(local_invocation_id) local: vec3<u32>) {
    let place = locate(group, groups);
    if place.idle { return; }
    let slice = local.y % SLICES;
    let first_row = local.y / SLICES * ROWS;
    let rows = min(CELL_ROWS, grid.arguments.x - (grid.origin.x + place.cell.x) * CELL_ROWS);
    let starts = (cell_start(INPUT, place) + min(first_row + ZERO_TO_THREE, vec4(rows - 1u)) * grid.views[INPUT].row) / 16u;
    let panel = cell_start(WEIGHTS, place) / STORED_BYTES + local.x;

    var sums = mat4x4<f32>(); // [row][column]
    for (var quad = slice; quad < grid.arguments.y; quad += SLICES) {
        let at = panel + (4u * quad + ZERO_TO_THREE) * QUADS;
        let block = mat4x4(widen(weights[at.x]), widen(weights[at.y]), widen(weights[at.z]), widen(weights[at.w]));
        let x = starts + quad;
        if ROWS == 1u {
            sums[0] += block * input[x.x];
        } else {
            sums += block * mat4x4(input[x.x], input[x.y], input[x.z], input[x.w]);
        }
    }
    if SLICES > 1u {
        shares[slice][local.x] = sums;
        workgroupBarrier();
        if slice > 0u { return; }
        for (var other = 1u; other < SLICES; other++) { sums += shares[other][local.x]; }
    }
    for (var row = 0u; row < ROWS && first_row + row < rows; row++) {
        out[(cell_start(OUT, place) + (first_row + row) * grid.views[OUT].row) / 16u + local.x] = sums[row];
    }
}
