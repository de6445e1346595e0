// P V for one tile, and the result. V comes straight from memory: a team's loads are neighbours as they are.

// What each thread brings to its team's maximum or sum: all the upper ones, then the lower.
var<workgroup> shares: array<vec4<f32>, THREADS * TEAM_ROWS / 4u>;

// [row][element], for a thread's two quads of columns, which lie LANES apart.
struct Outputs {
    left: Matrices,
    right: Matrices,
}

const HAS_RIGHT = V_QUADS > LANES;

fn combine(a: vec4<f32>, b: vec4<f32>, adding: bool) -> vec4<f32> {
    return select(max(a, b), a + b, adding);
}

// The sum or the maximum over a team. It holds one barrier, and the next call needs another before it.
fn over_team(own: Vectors, adding: bool, reach: u32) -> Vectors {
    var upper = own.upper;
    var lower = own.lower;
    for (var distance = 1u; distance < reach; distance *= 2u) {
        upper = combine(upper, from_lane(upper, distance), adding);
        if HAS_LOWER { lower = combine(lower, from_lane(lower, distance), adding); }
    }
    if reach < LANES {
        shares[thread] = upper;
        if HAS_LOWER { shares[THREADS + thread] = lower; }
    }
    workgroupBarrier();
    for (var distance = reach; distance < LANES; distance += reach) {
        upper = combine(upper, shares[thread ^ distance], adding);
        if HAS_LOWER { lower = combine(lower, shares[THREADS + (thread ^ distance)], adding); }
    }
    return Vectors(upper, lower);
}

fn hold_weights(weights: Matrix, first: u32) {
    held[first] = Quad(weights[0]);
    held[first + LANES] = Quad(weights[1]);
    held[first + 2u * LANES] = Quad(weights[2]);
    held[first + 3u * LANES] = Quad(weights[3]);
}

// [key][element]
fn value_block(rows: vec4<u32>, quad: u32) -> Block {
    let at = min(quad, V_QUADS - 1u);
    return Block(Quad(value_quad(rows.x, at)), Quad(value_quad(rows.y, at)), Quad(value_quad(rows.z, at)),
                 Quad(value_quad(rows.w, at)));
}

// Takes the weights as [key][row]. No thread may still be reading `held`.
fn add_values(before: Outputs, weights: Matrices, work: Work, tile: u32) -> Outputs {
    let upper_start = TEAM_ROWS / 4u * team * TILE_KEYS;
    let lower_start = upper_start + TILE_KEYS;
    hold_weights(weights.upper, upper_start + lane);
    if HAS_LOWER { hold_weights(weights.lower, lower_start + lane); }
    workgroupBarrier();

    let v_start = cell_start(V, work.place);
    let v_stride = grid.views[V].row;
    var upper_left = begin_sum(before.left.upper);
    var lower_left = begin_sum(before.left.lower);
    var upper_right = begin_sum(before.right.upper);
    var lower_right = begin_sum(before.right.lower);
    for (var key = 0u; key < min(TILE_KEYS, work.any.y - tile); key += 4u) {
        let rows = four_rows(v_start, v_stride, tile + key, work.any.y);
        let left = value_block(rows, work.first_quad + lane);
        var right = Block();
        if HAS_RIGHT { right = value_block(rows, work.first_quad + lane + LANES); }
        let upper = transpose(held_block(upper_start + key, 1u));
        upper_left = add_product(upper_left, left, upper);
        if HAS_RIGHT { upper_right = add_product(upper_right, right, upper); }
        if HAS_LOWER {
            let lower = transpose(held_block(lower_start + key, 1u));
            lower_left = add_product(lower_left, left, lower);
            if HAS_RIGHT { lower_right = add_product(lower_right, right, lower); }
        }
    }
    return Outputs(Matrices(end_sum(before.left.upper, upper_left), end_sum(before.left.lower, lower_left)),
                   Matrices(end_sum(before.right.upper, upper_right), end_sum(before.right.lower, lower_right)));
}

fn write_rows(left: Matrix, right: Matrix, maximum: vec4<f32>, sum: vec4<f32>, work: Work, first_row: u32) {
    let starts = starts_of_rows(RESULT, work, first_row + ZERO_TO_THREE);
    let quad = work.first_quad + lane;
    for (var i = 0u; i < 4u && first_row + i <= work.last_row; i++) {
        write_quad(starts[i], quad, left[i], maximum[i], sum[i]);
        if HAS_RIGHT { write_quad(starts[i], quad + LANES, right[i], maximum[i], sum[i]); }
    }
}

fn write_result(outputs: Outputs, maximum: Vectors, own_sum: Vectors, work: Work, reach: u32) {
    let sum = over_team(own_sum, true, reach);
    write_rows(outputs.left.upper, outputs.right.upper, maximum.upper, sum.upper, work, team_row(work));
    if HAS_LOWER {
        write_rows(outputs.left.lower, outputs.right.lower, maximum.lower, sum.lower, work, team_row(work) + 4u);
    }
}

