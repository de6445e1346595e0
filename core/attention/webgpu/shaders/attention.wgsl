// What the attention kernels share (see split.h). A quad is four neighbouring elements of a row, and an octet
// eight. A row is one query of one head; the heads that share a KV head lie side by side.
//
// Cells: KV head, queries, split, sequence. Arguments: the first key, the keys in a split, the scale, q_len.

const RANGES = 0u;
const RESULT = 1u;
const K = 3u; // each kernel names the view of V
@group(0) @binding(1u + RANGES) var<storage> ranges: array<vec2<u32>>;

const K_QUADS = (HEAD_DIM + 3u) / 4u;
const V_QUADS = (V_DIM + 3u) / 4u;

alias Matrix = mat4x4<f32>; // [column][row]
alias Octet = mat2x4<f32>;

struct Split {
    ranges: u32, // of the cell's first query
    first: u32,
    end: u32,
}

fn split_at(place: Place) -> Split {
    let first = grid.arguments.x + (grid.origin.z + place.cell.z) * grid.arguments.y;
    return Split(cell_start(RANGES, place) / 8u, first, first + grid.arguments.y);
}

// The first key that one of the cell's queries sees, and the end. Keys count from the start of the split.
fn seen_keys(split: Split, query: u32) -> vec2<u32> {
    return clamp(ranges[split.ranges + query], vec2(split.first), vec2(split.end)) - split.first;
}

// The same, for four queries.
struct Seen {
    first: vec4<u32>,
    count: vec4<u32>,
}

fn seen_by_four(split: Split, queries: vec4<u32>) -> Seen {
    let a = seen_keys(split, queries.x);
    let b = seen_keys(split, queries.y);
    let c = seen_keys(split, queries.z);
    let d = seen_keys(split, queries.w);
    let first = vec4(a.x, b.x, c.x, d.x);
    return Seen(first, vec4(a.y, b.y, c.y, d.y) - first);
}

fn sees(seen: Seen, key: u32) -> vec4<bool> {
    return key - seen.first < seen.count;
}

// Past the end of the range the last key is read again: what lies there may not be a number.
fn four_rows(start: u32, stride: u32, first: u32, end: u32) -> vec4<u32> {
    return start + min(first + ZERO_TO_THREE, vec4(end - 1u)) * stride;
}

// The quad that starts `skipped` elements into `low`, with zeros past the `elements` that its row has left.
fn realign(low: vec4<f32>, high: vec4<f32>, skipped: u32, elements: u32) -> vec4<f32> {
    let odd = (skipped & 1u) != 0u;
    let first = select(low, vec4(low.yzw, high.x), odd);
    let quad = select(first, vec4(first.zw, select(high.xy, high.yz, odd)), (skipped & 2u) != 0u);
    return select(vec4(0.0), quad, ZERO_TO_THREE < vec4(elements));
}

fn scale_columns(m: Matrix, by: vec4<f32>) -> Matrix {
    return Matrix(m[0] * by.x, m[1] * by.y, m[2] * by.z, m[3] * by.w);
}

fn largest_column(m: Matrix) -> vec4<f32> {
    return max(max(m[0], m[1]), max(m[2], m[3]));
}

fn weights_of(scores: Matrix, maximum: vec4<f32>) -> Matrix {
    return Matrix(weight(scores[0], maximum), weight(scores[1], maximum), weight(scores[2], maximum),
                  weight(scores[3], maximum));
}

