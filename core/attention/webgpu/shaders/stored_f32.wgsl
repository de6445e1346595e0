alias Stored = vec4<f32>;
const STORED_BYTES = 16u;

fn widen(quad: Stored) -> vec4<f32> {
    return quad;
}

fn narrow(quad: vec4<f32>) -> Stored {
    return quad;
}

