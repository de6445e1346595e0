// Multiplies a tile of rows of one copy of a matrix by TOKENS inputs, which share one read of the weights. A team of
// threads takes four rows, so each input that is loaded serves four; its lanes take the rows' pieces in turn.
//
// A file of formats/ binds the weights and says how to read them:
//     RUNS                         the runs in a piece
//     load(row_start, index)       a Piece of the row that starts at that byte
//     widen(piece, run)            one Run of it
//     column(index, run)           which run of the row that is
//
// Arguments: the rows, the pieces in a row, the scale, and the lanes with the bits below.

const HAS_BIAS = 0x100u;
const ADDS = 0x200u;      // `other` to the product
const ACTIVATES = 0x400u; // the product, into `after`
const IS_GATED = 0x800u;  // in which `other` is activated, and multiplies the product
const ROTATES = 0x1000u;  // the product by the angles in `other`, into `after`

const WEIGHTS = 0u;
const INPUTS = 1u;
const OUT = 2u;
const BIAS = 3u;
const USERS = 4u;
const OTHER = 5u;
const AFTER = 6u;
@group(0) @binding(2) var<storage, read> inputs: array<Run>;
@group(0) @binding(3) var<storage, read_write> out: array<f32>;
@group(0) @binding(4) var<storage, read> bias: array<f32>;
@group(0) @binding(5) var<storage, read> users: array<u32>; // see route.wgsl
@group(0) @binding(6) var<storage, read> other: array<f32>;
@group(0) @binding(7) var<storage, read_write> after: array<f32>;

const RUN_BYTES = 4u * RUN_VALUES;
const NEIGHBOURS = 8u; // threads in a row that read on from each other: a cache line or more
const MERGED = min(TOKENS, 4u); // tokens whose lanes are added up at once

var<workgroup> partials: array<vec4<f32>, MERGED * THREADS>; // [token][team][lane]

// Indexed only by constants, once calls are inlined, so that they stay in registers.
var<private> sums: array<vec4<f32>, TOKENS>;
var<private> input_starts: vec4<u32>; // of the first four tokens, in runs

fn has(bit: u32) -> bool {
    return (grid.arguments.w & bit) != 0u;
}

fn add_four(first: u32, run: u32, runs: Runs) {
    let at = input_starts + run + first * (grid.views[INPUTS].row / RUN_BYTES);
    sums[first] += inputs[at.x] * runs;
    if first + 1u < TOKENS { sums[first + 1u] += inputs[at.y] * runs; }
    if first + 2u < TOKENS { sums[first + 2u] += inputs[at.z] * runs; }
    if first + 3u < TOKENS { sums[first + 3u] += inputs[at.w] * runs; }
}

fn add_run(pieces: array<Piece, 4>, index: u32, run: u32) {
    let runs = Runs(widen(pieces[0], run), widen(pieces[1], run), widen(pieces[2], run), widen(pieces[3], run));
    let at = column(index, run);
    add_four(0u, at, runs);
    if TOKENS > 4u { add_four(4u, at, runs); }
    if TOKENS > 8u { add_four(8u, at, runs); }
    if TOKENS > 12u { add_four(12u, at, runs); }
}

// Written out, since not every compiler unrolls a loop. With many tokens a run is work enough for a turn.
fn add_pieces(rows: vec4<u32>, index: u32) {
    let pieces = array(load(rows.x, index), load(rows.y, index), load(rows.z, index), load(rows.w, index));
    if TOKENS > 2u {
        for (var run = 0u; run < RUNS; run++) { add_run(pieces, index, run); }
        return;
    }
    add_run(pieces, index, 0u);
    if RUNS > 1u { add_run(pieces, index, 1u); }
    if RUNS > 2u {
        add_run(pieces, index, 2u);
        add_run(pieces, index, 3u);
        add_run(pieces, index, 4u);
        add_run(pieces, index, 5u);
        add_run(pieces, index, 6u);
        add_run(pieces, index, 7u);
    }
}

// A token that the copy serves, and which part of it. Without routing, the part is in the views' strides.
fn user(place: Place, index: u32) -> vec2<u32> {
    if !IS_ROUTED { return vec2(index, 0u); }
    let word = users[cell_start(USERS, place) / 4u + 1u + index];
    return vec2(word >> 16u, word & 0xffffu);
}

fn start_of(view: u32, place: Place, served: vec2<u32>) -> u32 {
    return cell_start(view, place) + served.x * grid.views[view].row + served.y * grid.views[view].plane;
}

fn inputs_of(place: Place, four: vec4<u32>) -> vec4<u32> {
    return vec4(start_of(INPUTS, place, user(place, four.x)), start_of(INPUTS, place, user(place, four.y)),
                start_of(INPUTS, place, user(place, four.z)), start_of(INPUTS, place, user(place, four.w))) / RUN_BYTES;
}

// Writes `count` rows of one user, from `row` of the tile on.
fn finish(place: Place, served: vec2<u32>, tile_start: u32, row: u32, count: u32, products: vec4<f32>) {
    let rows = row + min(ZERO_TO_THREE, vec4(count - 1u));
    var values = products;
    if has(HAS_BIAS) {
        let at = cell_start(BIAS, place) / 4u + rows;
        values += vec4(bias[at.x], bias[at.y], bias[at.z], bias[at.w]);
    }
    values *= bitcast<f32>(grid.arguments.z);

    var others = vec4(0.0);
    if has(ADDS | IS_GATED | ROTATES) {
        var at = start_of(OTHER, place, served) / 4u + rows;
        if has(ROTATES) { at = served.x * width_of(OTHER) + (tile_start + rows) % width_of(OTHER); }
        others = vec4(other[at.x], other[at.y], other[at.z], other[at.w]);
    }
    if has(ADDS) { values += others; }

    var follows = vec4(turn(values.xy, others.xy), turn(values.zw, others.zw));
    if has(ACTIVATES) {
        let gates = select(values, others, has(IS_GATED));
        follows = vec4(silu(gates.x), silu(gates.y), silu(gates.z), silu(gates.w));
        if has(IS_GATED) { follows *= values; }
    }
    for (var i = 0u; i < count; i++) {
        out[start_of(OUT, place, served) / 4u + row + i] = values[i];
        if has(ACTIVATES | ROTATES) { after[start_of(AFTER, place, served) / 4u + row + i] = follows[i]; }
    }
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>,
        @builtin(local_invocation_index) thread: u32) {
    let place = locate(group, groups);
    if place.idle { return; }
    let lanes = grid.arguments.w & 0xffu;
    let teams = THREADS / lanes;
    let tile_start = cell_of(place).x * teams * 4u;
    let rows_left = grid.arguments.x - tile_start;

    // Threads that run in step belong to several teams, and so load the same inputs.
    let team = thread / NEIGHBOURS % teams;
    let lane = thread / (NEIGHBOURS * teams) * NEIGHBOURS + thread % NEIGHBOURS;
    let rows = row_starts(WEIGHTS, place, min(4u * team + ZERO_TO_THREE, vec4(rows_left - 1u)), vec4(0u));

    var user_count = TOKENS;
    if IS_ROUTED { user_count = users[cell_start(USERS, place) / 4u]; }
    for (var first = 0u; first < user_count; first += TOKENS) {
        input_starts = inputs_of(place, min(first + ZERO_TO_THREE, vec4(user_count - 1u)));
        sums = array<vec4<f32>, TOKENS>();
        for (var index = lane; index < grid.arguments.y; index += lanes) { add_pieces(rows, index); }

        var own = sums;
        for (var done = 0u; done < TOKENS; done += MERGED) {
            if first + done > 0u { workgroupBarrier(); }
            let count = min(MERGED, min(TOKENS, user_count - first) - done);
            for (var i = 0u; i < count; i++) { partials[i * THREADS + team * lanes + lane] = own[done + i]; }
            workgroupBarrier();

            let row = 4u * (thread % teams);
            if thread < count * teams && row < rows_left {
                var products = vec4(0.0);
                for (var at = thread * lanes; at < (thread + 1u) * lanes; at += 4u) {
                    products += (partials[at] + partials[at + 1u]) + (partials[at + 2u] + partials[at + 3u]);
                }
                let served = user(place, first + done + thread / teams);
                finish(place, served, tile_start, row, min(rows_left - row, 4u), products);
            }
        }
    }
}

