// WGSL leaves infinities and NaN indeterminate, so no step of a softmax may make one, even to throw it away.
// A score is MASKED or within half of that from 0, so the difference of two is finite.

// exp of anything lower is below the least normal f32. The bound also keeps exp's own change of base finite.
const LEAST_EXPONENT = vec4(-87.0);

fn weight(score: vec4<f32>, maximum: vec4<f32>) -> vec4<f32> {
    let exponent = score - maximum;
    return select(vec4(0.0), exp(max(exponent, LEAST_EXPONENT)), (score > MASKED) & (exponent > LEAST_EXPONENT));
}

// What two sums must each be scaled by to share the larger of their maxima.
fn rescale_pair(maxima: vec2<f32>) -> vec2<f32> {
    return weight(maxima.xyxy, vec4(max(maxima.x, maxima.y))).xy;
}

// A sum of weights is 0 for a query that sees no key, and at least 1 otherwise.
fn divisor(sum: f32) -> f32 {
    return max(sum, 0.5);
}

