// One workgroup picks the experts of all tokens, with LANES threads for each. Beside the node's output it lists each
// slot's users, which the products follow: their count, then for each its token << 16 | its part.
// Arguments: the tokens, the experts, the picks of a token, and the slots.

@group(0) @binding(1) var<storage, read> scores: array<f32>;
@group(0) @binding(2) var<storage, read_write> out: array<f32>;
@group(0) @binding(3) var<storage, read_write> users: array<u32>;

struct Pick {
    score: f32,
    expert: u32,
}

const NONE = 0xffffffffu;

var<workgroup> offers: array<Pick, THREADS>;
var<workgroup> picks: array<Pick, MAX_PICKS>; // [token][part]
var<workgroup> slots: array<u32, MAX_PICKS>;

fn ranks_before(a: Pick, b: Pick) -> bool {
    return a.expert != NONE && (b.expert == NONE || a.score > b.score || (a.score == b.score && a.expert < b.expert));
}

// In each round a token's lanes offer the best of their experts that ranks after its last pick.
fn pick_experts(thread: u32) {
    let experts = grid.arguments.y;
    let parts = grid.arguments.z;
    let token = thread / LANES;
    let offered = select(0u, experts, token < grid.arguments.x);
    var last = Pick(0.0, NONE);
    for (var part = 0u; part < parts; part++) {
        var best = Pick(0.0, NONE);
        for (var expert = thread % LANES; expert < offered; expert += LANES) {
            let next = Pick(scores[token * experts + expert], expert);
            if (part == 0u || ranks_before(last, next)) && ranks_before(next, best) { best = next; }
        }
        offers[thread] = best;
        workgroupBarrier();
        for (var i = token * LANES; i < (token + 1u) * LANES; i++) {
            if ranks_before(offers[i], best) { best = offers[i]; }
        }
        last = best;
        if thread % LANES == 0u { picks[token * parts + part] = best; }
        workgroupBarrier();
    }
}

fn write_pick(index: u32) {
    let parts = grid.arguments.z;
    var slot = picks[index].expert;
    if grid.arguments.w < grid.arguments.y {
        for (slot = 0u; picks[slot].expert != picks[index].expert; slot++) {}
    }
    slots[index] = slot;

    let first = index / parts * parts;
    var sum = 0.0;
    for (var i = first; i < first + parts; i++) { sum += exp(picks[i].score - picks[first].score); }
    out[first + index] = f32(slot);
    out[first + index + parts] = exp(picks[index].score - picks[first].score) / sum;
}

@compute @workgroup_size(THREADS)
fn main(@builtin(local_invocation_index) thread: u32) {
    let parts = grid.arguments.z;
    let pick_count = grid.arguments.x * parts;
    pick_experts(thread);
    for (var index = thread; index < pick_count; index += THREADS) { write_pick(index); }
    workgroupBarrier();
    for (var slot = thread; slot < grid.arguments.w; slot += THREADS) {
        var count = 0u;
        for (var index = 0u; index < pick_count; index++) {
            if slots[index] != slot || count + 1u == USERS_WORDS { continue; }
            count++;
            users[slot * USERS_WORDS + count] = ((index / parts) << 16u) | (index % parts);
        }
        users[slot * USERS_WORDS] = count;
    }
}
