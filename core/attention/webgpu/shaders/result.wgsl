// With one split the result is the output itself. With more it is a part, as merge.wgsl takes them.

@group(0) @binding(1u + RESULT) var<storage, read_write> result: array<f32>;

// `row` is an address. `output` is not yet divided by `sum`.
fn write_quad(row: u32, quad: u32, output: vec4<f32>, maximum: f32, sum: f32) {
    let is_part = grid.views[RESULT].strides.z != 0u;
    let values = output / select(divisor(sum), 1.0, is_part);
    let start = row / 4u;
    for (var i = 0u; i < 4u && 4u * quad + i < V_DIM; i++) { result[start + 4u * quad + i] = values[i]; }
    if is_part && quad == 0u {
        result[start + 4u * V_QUADS] = maximum;
        result[start + 4u * V_QUADS + 1u] = sum;
    }
}

