// The frame of the tiled kernels. A tile spans few queries, with all their heads, so little of it is causally masked.
//
// A workgroup takes a tile of rows through its keys, a tile at a time. A team of LANES threads has four of the rows,
// or eight. For each, a thread keeps 4 scores and 8 outputs in registers, in named 4 x 4 matrices: not every compiler
// would keep an array there.

const THREADS = TEAMS * LANES;
const HAS_LOWER = TEAM_ROWS == 8u;
const TILE_ROWS = TEAM_ROWS * TEAMS;
const TILE_KEYS = 4u * LANES;

alias Quad = vec4<Real>;
alias Block = mat4x4<Real>;

// Holds a chunk of Q and K, then the weights.
var<workgroup> held: array<Quad, HELD_QUADS>;

// For a team's first four rows, and for the next four if it has them.
struct Vectors {
    upper: vec4<f32>,
    lower: vec4<f32>,
}

struct Matrices {
    upper: Matrix,
    lower: Matrix,
}

// Apart from Work, which must be the same in all threads because barriers depend on it.
var<private> thread: u32;
var<private> lane: u32;
var<private> team: u32;

struct Work {
    place: Place,
    split: Split,
    tile_row: u32,     // rows count from the start of the cell
    last_row: u32,     // rows past it repeat it, and are not written
    first_quad: u32,   // of the output
    any: vec2<u32>,    // the keys that some row sees
    every: vec2<u32>,  // and that all see
}

fn find_work(located: Place) -> Work {
    var place = located;
    place.cell.y = grid.cells.y - 1u - place.cell.y; // late queries see the most keys, so they start first
    let queries = min(grid.arguments.w - (grid.origin.y + place.cell.y) * CELL_QUERIES, CELL_QUERIES);
    let tile_row = place.block / COLUMN_BLOCKS * TILE_ROWS;
    let last_row = min(tile_row + TILE_ROWS, queries * GROUP) - 1u;
    let split = split_at(place);
    let early = seen_keys(split, tile_row / GROUP);
    let late = seen_keys(split, last_row / GROUP);
    return Work(place, split, tile_row, last_row, place.block % COLUMN_BLOCKS * 2u * LANES, vec2(early.x, late.y),
                vec2(late.x, early.y));
}

// Each kernel defines `attend`. `reach` is how many threads of a team can swap values without workgroup memory.
@compute @workgroup_size(THREADS)
fn main(workgroup: Workgroup, @builtin(local_invocation_index) index: u32) {
    thread = index;
    lane = index % LANES;
    team = index / LANES;
    for (var id = workgroup.id; ; id.y += workgroup.count.y) { // more than once where the grid has rounds
        let place = locate(id, workgroup.count);
        if place.idle { break; }
        let work = find_work(place);
        if work.tile_row <= work.last_row { attend(work, lanes_in_reach(workgroup)); }
        workgroupBarrier();
    }
}

fn team_row(work: Work) -> u32 {
    return work.tile_row + TEAM_ROWS * team;
}

fn quad_of_rows(work: Work, first: u32) -> vec4<u32> {
    return min(first + ZERO_TO_THREE, vec4(work.last_row));
}

fn starts_of_rows(view: u32, work: Work, rows: vec4<u32>) -> vec4<u32> {
    return row_starts(view, work.place, rows % GROUP, rows / GROUP);
}

// A thread's keys lie LANES apart, so that a team touches neighbouring addresses.
fn own_keys(tile: u32) -> vec4<u32> {
    return tile + lane + LANES * ZERO_TO_THREE;
}

// Takes [key][row], and puts `filler` where the row does not see the key.
fn hide_unseen(values: Matrix, filler: vec4<f32>, work: Work, rows: vec4<u32>, tile: u32) -> Matrix {
    if tile >= work.every.x && tile + TILE_KEYS <= work.every.y { return values; }
    let seen = seen_by_four(work.split, rows / GROUP);
    let keys = own_keys(tile);
    return Matrix(select(filler, values[0], sees(seen, keys.x)), select(filler, values[1], sees(seen, keys.y)),
                  select(filler, values[2], sees(seen, keys.z)), select(filler, values[3], sees(seen, keys.w)));
}

fn held_block(first: u32, step: u32) -> Block {
    return Block(held[first], held[first + step], held[first + 2u * step], held[first + 3u * step]);
}

// sum + a * b, spelled out so that every operation can be a fused multiply-add.
fn add_product(sum: Block, a: Block, b: Block) -> Block {
    return Block(sum[0] + a[0] * b[0].x + a[1] * b[0].y + a[2] * b[0].z + a[3] * b[0].w,
                 sum[1] + a[0] * b[1].x + a[1] * b[1].y + a[2] * b[1].z + a[3] * b[1].w,
                 sum[2] + a[0] * b[2].x + a[1] * b[2].y + a[2] * b[2].z + a[3] * b[2].w,
                 sum[3] + a[0] * b[3].x + a[1] * b[3].y + a[2] * b[3].z + a[3] * b[3].w);
}

