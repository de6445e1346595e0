// Packed in words, so that no optional feature is needed.
alias Stored = vec2<u32>;
const STORED_BYTES = 8u;

fn widen(quad: Stored) -> vec4<f32> {
    return vec4(unpack2x16float(quad.x), unpack2x16float(quad.y));
}

fn narrow(quad: vec4<f32>) -> Stored {
    return vec2(pack2x16float(quad.xy), pack2x16float(quad.zw));
}

