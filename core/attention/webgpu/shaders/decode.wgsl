// A few queries' attention over one split of the keys, for all the query heads that share a KV head.
//
// A team of threads serves four rows, a tile of keys at a time. The teams of a workgroup keep in step, so K and V
// come from memory once for all of them. Neighbouring threads load neighbouring octets, of four keys at once, and
// both products are made of 4 x 4 matrix products, which stay in registers and use each loaded value four times.

const V = 6u;

// In Q K^T, this many threads share out the octets of four keys.
const K_LANES = 8u;
const K_OCTETS = (K_QUADS + 1u) / 2u;
const KEY_QUADS = TEAM_THREADS / K_LANES;
const TILE_KEYS = 4u * KEY_QUADS;
// In P V, each thread of a slice takes one octet. The slices share out the keys, and each has a softmax of its own
// until the end, so that no maximum need cross between threads.
const V_LANES = min((V_QUADS + 1u) / 2u, TEAM_THREADS);
const SLICES = min(TEAM_THREADS / V_LANES, KEY_QUADS);

// Laid out so that neighbouring threads touch different banks.
struct Shared {
    queries: array<array<vec4<f32>, K_OCTETS>, 8>,    // [element of an octet][octet][row]
    shares: array<array<vec4<f32>, TEAM_THREADS>, 4>, // the columns of a matrix that each thread adds to a sum
    scores: array<vec4<f32>, TILE_KEYS>,              // [key][row]
}

var<workgroup> teams: array<Shared, TEAMS>;
var<private> thread: u32; // in its team
var<private> team: u32;

// The first and the second quad of four octets.
struct Octets {
    low: Matrix,
    high: Matrix,
}

struct Running {
    outputs: Octets, // [row][element]
    maximum: vec4<f32>,
    sum: vec4<f32>,
}

fn quads_of(a: Octet, b: Octet, c: Octet, d: Octet) -> Octets {
    return Octets(Matrix(a[0], b[0], c[0], d[0]), Matrix(a[1], b[1], c[1], d[1]));
}

fn share(matrix: Matrix) {
    teams[team].shares[0][thread] = matrix[0];
    teams[team].shares[1][thread] = matrix[1];
    teams[team].shares[2][thread] = matrix[2];
    teams[team].shares[3][thread] = matrix[3];
}

// A quad past the end of a row is zeros. They are written, since wgpu-native does not clear workgroup memory.
fn hold_queries(rows: vec4<u32>) {
    for (var quad = thread; quad < 2u * K_OCTETS; quad += TEAM_THREADS) {
        var queries = Matrix();
        if quad < K_QUADS {
            queries = transpose(Matrix(query_quad(rows.x, quad), query_quad(rows.y, quad), query_quad(rows.z, quad),
                                       query_quad(rows.w, quad)));
        }
        for (var i = 0u; i < 4u; i++) { teams[team].queries[quad % 2u * 4u + i][quad / 2u] = queries[i]; }
    }
}

// [element][row]
fn held_queries(first: u32, octet: u32) -> Matrix {
    return Matrix(teams[team].queries[first][octet], teams[team].queries[first + 1u][octet],
                  teams[team].queries[first + 2u][octet], teams[team].queries[first + 3u][octet]);
}

// [key][row]
fn held_scores(quad: u32) -> Matrix {
    return Matrix(teams[team].scores[4u * quad], teams[team].scores[4u * quad + 1u], teams[team].scores[4u * quad + 2u],
                  teams[team].scores[4u * quad + 3u]);
}

// [key][row], over this thread's octets alone.
fn share_of_products(rows: vec4<u32>) -> Matrix {
    var products = Matrix();
    for (var octet = thread & (K_LANES - 1u); octet < K_OCTETS; octet += K_LANES) {
        let keys = quads_of(key_octet(rows.x, octet), key_octet(rows.y, octet), key_octet(rows.z, octet),
                            key_octet(rows.w, octet));
        products += held_queries(0u, octet) * keys.low + held_queries(4u, octet) * keys.high;
    }
    return products;
}

// For one key of the tile. Each starts at another lane, and so in another bank.
fn whole_product(key: u32) -> vec4<f32> {
    var product = vec4(0.0);
    for (var lane = 0u; lane < K_LANES; lane++) {
        product += teams[team].shares[key & 3u][(key >> 2u) * K_LANES + ((lane + key) & (K_LANES - 1u))];
    }
    return product;
}

// Takes this thread's slice of the tile.
fn add_values(before: Running, v_start: u32, octet: u32, tile: u32, end: u32) -> Running {
    let slice = thread / V_LANES;
    let quads = min(KEY_QUADS, (end - tile + 3u) >> 2u);
    var maximum = before.maximum;
    for (var quad = slice; quad < quads; quad += SLICES) { maximum = max(maximum, largest_column(held_scores(quad))); }

    let rescale = weight(before.maximum, maximum);
    var low = scale_columns(before.outputs.low, rescale);
    var high = scale_columns(before.outputs.high, rescale);
    var sum = before.sum * rescale;
    for (var quad = slice; quad < quads; quad += SLICES) {
        let rows = four_rows(v_start, grid.views[V].row, tile + 4u * quad, end);
        let values = quads_of(value_octet(rows.x, octet), value_octet(rows.y, octet), value_octet(rows.z, octet),
                              value_octet(rows.w, octet));
        let weights = weights_of(held_scores(quad), maximum);
        sum += weights * vec4(1.0);
        low += values.low * transpose(weights);
        high += values.high * transpose(weights);
    }
    return Running(Octets(low, high), maximum, sum);
}

// Gives every slice the maximum and the sum of all, and scales its outputs to suit.
fn over_slices(own: Running) -> Running {
    workgroupBarrier();
    let slice = thread / V_LANES;
    if thread % V_LANES == 0u && slice < SLICES {
        teams[team].scores[slice] = own.maximum;
        teams[team].scores[SLICES + slice] = own.sum;
    }
    workgroupBarrier();
    var maximum = MASKED;
    var sum = vec4(0.0);
    for (var i = 0u; i < SLICES; i++) { maximum = max(maximum, teams[team].scores[i]); }
    for (var i = 0u; i < SLICES; i++) { sum += teams[team].scores[SLICES + i] * weight(teams[team].scores[i], maximum); }
    let rescale = weight(own.maximum, maximum);
    return Running(Octets(scale_columns(own.outputs.low, rescale), scale_columns(own.outputs.high, rescale)), maximum, sum);
}

// Adds up what the slices have shared, which is every other quad from `first_quad` on, for `count` rows.
fn write_shares(whole: Running, starts: vec4<u32>, count: u32, first_quad: u32) {
    for (var i = thread; i < count * V_LANES; i += TEAM_THREADS) {
        let row = i / V_LANES;
        let lane = i % V_LANES;
        var output = vec4(0.0);
        for (var slice = 0u; slice < SLICES; slice++) { output += teams[team].shares[row][slice * V_LANES + lane]; }
        write_quad(starts[row], first_quad + 2u * lane, output, whole.maximum[row], whole.sum[row]);
    }
}

@compute @workgroup_size(TEAM_THREADS, TEAMS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>,
        @builtin(local_invocation_id) local: vec3<u32>) {
    let place = locate(group, groups);
    if place.idle { return; }
    thread = local.x;
    team = local.y;
    // One cell has all the queries. Rows past the last repeat it, and are not written.
    let row_count = grid.arguments.w * GROUP;
    let first_row = min(4u * (place.block / COLUMN_BLOCKS * TEAMS + team), row_count);
    let rows = min(first_row + ZERO_TO_THREE, vec4(row_count - 1u));
    let heads = rows % GROUP;
    let queries = rows / GROUP;
    let first_octet = place.block % COLUMN_BLOCKS * V_LANES;
    let octet = min(first_octet + thread % V_LANES, (V_QUADS - 1u) / 2u);
    let split = split_at(place);
    let seen = seen_by_four(split, queries);
    let end = seen_keys(split, grid.arguments.w - 1u).y;

    hold_queries(row_starts(Q, place, heads, queries));
    workgroupBarrier();

    let k_start = cell_start(K, place);
    let v_start = cell_start(V, place);
    var running = Running(Octets(), MASKED, vec4(0.0));
    for (var tile = seen_keys(split, 0u).x; tile < end; tile += TILE_KEYS) {
        share(share_of_products(four_rows(k_start, grid.views[K].row, tile + thread / K_LANES * 4u, end)));
        workgroupBarrier();
        if thread < TILE_KEYS {
            let key = tile + thread;
            let score = with_addends(whole_product(thread), place, heads, queries, min(key, end - 1u));
            teams[team].scores[thread] = select(MASKED, score, sees(seen, key));
        }
        workgroupBarrier();
        if thread < SLICES * V_LANES { running = add_values(running, v_start, octet, tile, end); }
    }

    let whole = over_slices(running);
    let starts = row_starts(RESULT, place, heads, queries);
    let count = min(row_count - first_row, 4u);
    share(whole.outputs.low);
    workgroupBarrier();
    write_shares(whole, starts, count, 2u * first_octet);
    workgroupBarrier();
    share(whole.outputs.high);
    workgroupBarrier();
    write_shares(whole, starts, count, 2u * first_octet + 1u);
}
