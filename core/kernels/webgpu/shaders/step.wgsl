// Follows grid.wgsl in every shader of a step. An output is f32 [token][width], and its view's `row` is the bytes of a
// token: 0 for an operand that the node does not have.

fn width_of(view: u32) -> u32 {
    return grid.views[view].row / 4u;
}

// In the whole grid.
fn cell_of(place: Place) -> vec4<u32> {
    return grid.origin + place.cell;
}

// The clamp keeps `exp` finite.
fn silu(x: f32) -> f32 {
    return x / (1.0 + exp(min(-x, 80.0)));
}

// The angle is a cosine and a sine.
fn turn(pair: vec2<f32>, angle: vec2<f32>) -> vec2<f32> {
    return vec2(pair.x * angle.x - pair.y * angle.y, pair.x * angle.y + pair.y * angle.x);
}

