alias Stored = vec2<u32>;
const STORED_BYTES = 8u;

fn widen(quad: Stored) -> vec4<f32> {
    return bitcast<vec4<f32>>((quad.xxyy << vec4(16u, 0u, 16u, 0u)) & vec4(0xffff0000u));
}

// Rounds towards zero.
fn narrow(quad: vec4<f32>) -> Stored {
    let bits = bitcast<vec4<u32>>(quad);
    return (bits.xz >> vec2(16u)) | (bits.yw & vec2(0xffff0000u));
}

