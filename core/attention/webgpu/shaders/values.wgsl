// Reads V, at the view that the kernel names.

@group(0) @binding(1u + V) var<storage> v: array<Stored>;

fn value_quad(row: u32, quad: u32) -> vec4<f32> {
    let at = (row >> STORED_SHIFT) + quad;
    if V_ALIGNED { return widen(v[at]); }
    return realign(widen(v[at]), widen(v[at + 1u]), row >> (STORED_SHIFT - 2u), V_DIM - 4u * quad);
}

// [key][element]
fn value_quads(rows: vec4<u32>, quad: u32) -> Matrix {
    return Matrix(value_quad(rows.x, quad), value_quad(rows.y, quad), value_quad(rows.z, quad), value_quad(rows.w, quad));
}

