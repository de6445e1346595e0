// One query's attention over one split of the keys, for all the query heads that share a KV head.
//
// A team of 64 threads serves four query heads, 64 keys at a time. The teams of a workgroup keep in step, so
// K and V come from memory once for all of them. Both products are made of 4 x 4 matrix products, which stay in
// registers and use each loaded value four times. The result, for each head, is a part for merge.wgsl.

const V = 6u;
@group(0) @binding(1u + RESULT) var<storage, read_write> parts: array<vec4<f32>>;

const THREADS = 64u;
const TILE_QUADS = 16u; // of keys
// In P V, neighbouring threads take neighbouring quads of V. Threads left over share out the keys, in slices.
const V_THREADS = min(V_QUADS, THREADS);
const V_TURNS = (V_QUADS + THREADS - 1u) / THREADS;
const SLICES = min(THREADS / V_THREADS, TILE_QUADS);

struct Shared {
    queries: array<Matrix, K_QUADS>,    // [element][head]
    shares: array<Matrix, THREADS>,     // what each thread adds to a sum
    weights: array<Matrix, TILE_QUADS>, // [head][key]
    by_quad: array<vec4<f32>, TILE_QUADS>,
    rescale: vec4<f32>,
}

var<workgroup> teams: array<Shared, TEAMS>;

// A key's four scores, with the addends and the end of the range applied.
fn finish_score(product: vec4<f32>, place: Place, heads: vec4<u32>, key: u32, end: u32) -> vec4<f32> {
    if key >= end { return MASKED; }
    return with_addends(product, place, heads, vec4(0u), key);
}

// Four neighbouring threads share four keys, a quarter of each row apiece, so that their loads coalesce.
fn share_of_scores(team: u32, lane: u32, rows: vec4<u32>) -> Matrix {
    var scores = Matrix(); // [key][head]
    for (var quad = lane; quad < K_QUADS; quad += 4u) {
        scores += teams[team].queries[quad] *
            Matrix(key_quad(rows.x, quad), key_quad(rows.y, quad), key_quad(rows.z, quad), key_quad(rows.w, quad));
    }
    return scores;
}

@compute @workgroup_size(THREADS, TEAMS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>,
        @builtin(local_invocation_id) local: vec3<u32>) {
    let place = locate(group, groups);
    if place.idle { return; }
    let thread = local.x;
    let team = local.y;
    let first_head = 4u * (place.block * TEAMS + team);
    let heads = min(first_head + ZERO_TO_THREE, vec4(GROUP - 1u));
    let range = seen_keys(split_at(place), 0u);

    let q_rows = row_starts(Q, place, heads, vec4(0u));
    for (var quad = thread; quad < K_QUADS; quad += THREADS) {
        teams[team].queries[quad] = transpose(Matrix(query_quad(q_rows.x, quad), query_quad(q_rows.y, quad),
                                                     query_quad(q_rows.z, quad), query_quad(q_rows.w, quad)));
    }
    workgroupBarrier();

    let k_start = cell_start(K, place);
    let v_start = cell_start(V, place);
    let k_stride = grid.views[K].row;
    let v_stride = grid.views[V].row;
    let slice = thread / V_THREADS;
    // The first 16 threads do the softmax, for a quad of keys each.
    var maximum = MASKED;
    var sum = vec4(0.0);
    var outputs: array<Matrix, V_TURNS>; // [head][element]

    for (var tile = range.x; tile < range.y; tile += 4u * TILE_QUADS) {
        let k_rows = four_rows(k_start, k_stride, tile + thread / 4u * 4u, range.y);
        teams[team].shares[thread % 4u * TILE_QUADS + thread / 4u] = share_of_scores(team, thread % 4u, k_rows);
        workgroupBarrier();

        var scores = Matrix();
        if thread < TILE_QUADS {
            let key = tile + 4u * thread;
            let products = teams[team].shares[thread] + teams[team].shares[thread + TILE_QUADS] +
                teams[team].shares[thread + 2u * TILE_QUADS] + teams[team].shares[thread + 3u * TILE_QUADS];
            scores = Matrix(finish_score(products[0], place, heads, key, range.y),
                            finish_score(products[1], place, heads, key + 1u, range.y),
                            finish_score(products[2], place, heads, key + 2u, range.y),
                            finish_score(products[3], place, heads, key + 3u, range.y));
            teams[team].by_quad[thread] = largest_column(scores);
        }
        workgroupBarrier();

        if thread < TILE_QUADS {
            let before = maximum;
            for (var quad = 0u; quad < TILE_QUADS; quad++) { maximum = max(maximum, teams[team].by_quad[quad]); }
            let rescale = weight(before, maximum);
            let weights = weights_of(scores, maximum);
            sum = sum * rescale + weights * vec4(1.0);
            teams[team].weights[thread] = transpose(weights);
            if thread == 0u { teams[team].rescale = rescale; }
        }
        workgroupBarrier();

        let rescale = teams[team].rescale;
        for (var turn = 0u; turn < V_TURNS; turn++) {
            let quad = thread % V_THREADS + turn * THREADS;
            if slice >= SLICES || quad >= V_QUADS { break; }
            var output = scale_columns(outputs[turn], rescale);
            for (var keys = slice; keys < TILE_QUADS; keys += SLICES) {
                let rows = four_rows(v_start, v_stride, tile + 4u * keys, range.y);
                output += value_quads(rows, quad) * teams[team].weights[keys];
            }
            outputs[turn] = output;
        }
    }

    teams[team].shares[thread] = outputs[0];
    if thread < TILE_QUADS { teams[team].by_quad[thread] = sum; }
    workgroupBarrier();
    if thread >= V_THREADS { return; }
    for (var other = 1u; other < SLICES; other++) { outputs[0] += teams[team].shares[thread + other * V_THREADS]; }
    if thread == 0u {
        for (var quad = 1u; quad < TILE_QUADS; quad++) { sum += teams[team].by_quad[quad]; }
    }
    for (var head = 0u; head < 4u && first_head + head < GROUP; head++) {
        let part = (cell_start(RESULT, place) + (first_head + head) * grid.views[RESULT].row) / 16u;
        for (var turn = 0u; thread + turn * THREADS < V_QUADS; turn++) {
            parts[part + thread + turn * THREADS] = outputs[turn][head];
        }
        if thread == 0u { parts[part + V_QUADS] = vec4(maximum[head], sum[head], 0.0, 0.0); }
    }
}
