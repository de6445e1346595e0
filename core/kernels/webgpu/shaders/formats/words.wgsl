// For blocks that start anywhere, and so cannot be loaded 16 bytes at a time. Neighbouring threads read neighbouring
// blocks, so every cache line is still used whole.
@group(0) @binding(1) var<storage, read> weights: array<u32>;

// The 16 bits that hold byte `at`, in the low half.
fn half_with(at: u32) -> u32 {
    return (weights[at / 4u] >> ((at & 2u) * 8u)) & 0xffffu;
}

fn scale_with(at: u32) -> f32 {
    return unpack2x16float(half_with(at)).x;
}

// Sixteen bytes, after 0 to 4 of word `first`. Each shift is in two steps, since one of 32 bits does nothing.
fn sixteen(first: u32, skipped: u32) -> vec4<u32> {
    let low = vec4(weights[first], weights[first + 1u], weights[first + 2u], weights[first + 3u]);
    let high = vec4(low.yzw, weights[first + 4u]);
    let down = vec4(4u * skipped);
    let up = 16u - down;
    return ((low >> down) >> down) | ((high << up) << up);
}

// This never reads a word past them, and its first is one that the caller has read already.
fn sixteen_after(at: u32) -> vec4<u32> {
    return sixteen(at / 4u, at % 4u + 1u);
}

