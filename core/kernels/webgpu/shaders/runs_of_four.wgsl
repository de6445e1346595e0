// A run is the values that are loaded and multiplied at once. `run * runs` gives its dot product with each of four.
alias Run = vec4<f32>;
alias Runs = mat4x4<f32>;
const RUN_VALUES = 4u;

fn total(values: Run) -> f32 {
    return values.x + values.y + values.z + values.w;
}

