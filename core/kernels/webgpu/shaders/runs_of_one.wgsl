// As runs_of_four.wgsl, for rows of any length.
alias Run = f32;
alias Runs = vec4<f32>;
const RUN_VALUES = 1u;

fn total(values: Run) -> f32 {
    return values;
}

