// Q K^T for one tile. Q and K pass through workgroup memory, CHUNK_QUADS of each row at a time.

const HELD_KEYS = TILE_ROWS * CHUNK_QUADS; // where they start
const ROWS_AT_ONCE = THREADS / CHUNK_QUADS;

// Each key's quads are held in an order of its own, so that a team's reads fall in different banks.
fn held_key(key: u32, quad: u32) -> u32 {
    return HELD_KEYS + key * CHUNK_QUADS + (quad ^ (((key * CHUNK_QUADS) >> 3u) & (CHUNK_QUADS - 1u)));
}

// Neighbouring threads load neighbouring quads.
fn hold_chunk(work: Work, tile: u32, chunk: u32) {
    let quad = thread & (CHUNK_QUADS - 1u);
    if chunk + quad >= K_QUADS { return; }
    let first = thread / CHUNK_QUADS;
    let q_start = cell_start(Q, work.place);
    let q_strides = vec2(grid.views[Q].row, grid.views[Q].plane);
    for (var i = first; i < TILE_ROWS; i += ROWS_AT_ONCE) {
        let row = min(work.tile_row + i, work.last_row);
        let query = row / GROUP;
        let start = q_start + (row - query * GROUP) * q_strides.x + query * q_strides.y;
        held[i * CHUNK_QUADS + quad] = Quad(query_quad(start, chunk + quad));
    }
    let k_start = cell_start(K, work.place);
    let k_stride = grid.views[K].row;
    for (var i = first; i < TILE_KEYS; i += ROWS_AT_ONCE) {
        held[held_key(i, quad)] = Quad(key_quad(k_start + min(tile + i, work.any.y - 1u) * k_stride, chunk + quad));
    }
}

fn finish_scores(products: Matrix, work: Work, first_row: u32, tile: u32) -> Matrix {
    let rows = quad_of_rows(work, first_row);
    let heads = rows % GROUP;
    let queries = rows / GROUP;
    let keys = min(own_keys(tile), vec4(work.any.y - 1u));
    let scores = Matrix(with_addends(products[0], work.place, heads, queries, keys.x),
                        with_addends(products[1], work.place, heads, queries, keys.y),
                        with_addends(products[2], work.place, heads, queries, keys.z),
                        with_addends(products[3], work.place, heads, queries, keys.w));
    return hide_unseen(scores, MASKED, work, rows, tile);
}

// [key][row]. Other threads may still be reading `held` when this returns.
fn tile_scores(work: Work, tile: u32) -> Matrices {
    var products = Matrices();
    for (var chunk = 0u; chunk < K_QUADS; chunk += CHUNK_QUADS) {
        workgroupBarrier();
        hold_chunk(work, tile, chunk);
        workgroupBarrier();
        var upper = begin_sum(products.upper);
        var lower = begin_sum(products.lower);
        for (var quad = 0u; quad < min(CHUNK_QUADS, K_QUADS - chunk); quad++) {
            let keys = held_block(held_key(lane, quad), LANES * CHUNK_QUADS);
            let queries = TEAM_ROWS * team * CHUNK_QUADS + quad;
            upper = add_product(upper, transpose(held_block(queries, CHUNK_QUADS)), keys);
            if HAS_LOWER {
                lower = add_product(lower, transpose(held_block(queries + 4u * CHUNK_QUADS, CHUNK_QUADS)), keys);
            }
        }
        products = Matrices(end_sum(products.upper, upper), end_sum(products.lower, lower));
    }
    products.upper = finish_scores(products.upper, work, team_row(work), tile);
    if HAS_LOWER { products.lower = finish_scores(products.lower, work, team_row(work) + 4u, tile); }
    return products;
}

